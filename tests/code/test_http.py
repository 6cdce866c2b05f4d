import json
import subprocess
from pathlib import Path

import httpx

from tests.conftest import KEMORY


def test_only_a_local_program_with_the_token_is_answered(repo):
    command = [KEMORY, "code", "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            started = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
            token = Path(started["token_file"])
            assert token.stat().st_mode & 0o777 == 0o600
            right = {"Authorization": f"Bearer {token.read_text()}"}
            client = httpx.Client(base_url=started["url"], timeout=60)

            def post(headers, path="/search", body='{"query": "vatFor"}'):
                return client.post(path, headers=headers, content=body)

            assert post(right).json()["items"][0]["symbol"] == "vatFor"
            assert post(right, "/symbol", '{"name": "vatFor"}').json()["total"] == 2
            assert post({}).status_code == 401
            assert post({"Authorization": b"Bearer \xff"}).status_code == 401
            assert post(right | {"Origin": "null"}).status_code == 403
            assert post(right | {"Host": "other.example"}).status_code == 403
            assert post(right, "/other").status_code == 404
            for body in ("[", "[]", '{"query": 1}', "[" * 50_000, " " * 100_001):
                assert post(right, body=body).json()["error"]["code"] == "usage"
            client.close()
        finally:
            server.terminate()
