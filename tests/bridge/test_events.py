from hypothesis import given
from hypothesis import strategies as st

from kemory.bridge.upstream.events import event_data

LINES = st.lists(st.text("a :\u2028\x85\x0b", min_size=1), min_size=1, max_size=3)


@given(st.lists(LINES, max_size=4), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 9))
def test_events_survive_any_line_ending_and_chunking(events, newline, size):
    stream = "\ufeff"
    for lines in events:
        fields = [*(f"data: {line}" for line in lines), ": comment", "id: 1", "", ""]
        stream += newline.join(fields)
    chunks = [stream[at : at + size] for at in range(0, len(stream), size)]
    assert [data for data in event_data(chunks) if data] == ["\n".join(e) for e in events]
