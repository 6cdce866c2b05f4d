"""`kemory server run`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from kemory import extras
from kemory.cli import output, server_admin
from kemory.errors import UsageError
from kemory.server.options import Options
from kemory.toolsets import catalog

app = typer.Typer(help="Run a vault for a team, and manage its users.")


def _option(name: str, metavar: str, help: str, **more: Any) -> Any:
    variable = f"KEMORY_SERVER_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", metavar=metavar, envvar=variable, help=help, **more)


@app.callback()
def require_extra() -> None:
    extras.require("server")


@app.command()
def run(
    host: Annotated[str, _option("host", "ADDRESS", "Where to listen.")] = Options.host,
    port: Annotated[
        int, _option("port", "N", "0 takes any free port.", min=0, max=65535)
    ] = Options.port,
    database: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="KEMORY_DATABASE_URL",
            help="A postgresql:// URL, or an SQLite file. Default: one in the state folder.",
        ),
    ] = None,
    workers: Annotated[int, _option("workers", "N", "Processes.", min=1, max=64)] = Options.workers,
    issuer: Annotated[
        str | None, _option("issuer", "URL", "Also accept this OpenID provider's tokens.")
    ] = None,
    audience: Annotated[
        str | None, _option("audience", "NAME", "The audience that those tokens must name.")
    ] = None,
    client_id: Annotated[
        str, _option("client-id", "ID", "The provider's client for `kemory login`.")
    ] = Options.client_id,
    email_domains: Annotated[
        list[str] | None,
        _option("email-domain", "DOMAIN", "Let anyone at this domain sign in. Repeatable."),
    ] = None,
    public_url: Annotated[
        str | None, _option("public-url", "URL", "The address that clients use, behind a proxy.")
    ] = None,
    origins: Annotated[
        list[str] | None,
        _option("allow-origin", "URL", "Accept requests with this Origin header. Repeatable."),
    ] = None,
    toolsets: Annotated[
        str, _option("toolsets", "LIST", "More tools for clients that use MCP over HTTP.")
    ] = "",
    proxies: Annotated[
        str, _option("proxies", "LIST", "Addresses or networks whose X-Forwarded-* is believed.")
    ] = Options.proxies,
    max_body: Annotated[
        int, _option("max-body", "BYTES", "The largest request.", min=1024)
    ] = Options.max_body,
    max_import: Annotated[
        int, _option("max-import", "BYTES", "The largest request of an import.", min=1024)
    ] = Options.max_import,
    rate: Annotated[
        int, _option("rate", "N", "Requests a minute for a user. 0 is no limit.", min=0)
    ] = Options.rate,
    failure_rate: Annotated[
        int, _option("failure-rate", "N", "Refused keys a minute for an address.", min=0)
    ] = Options.failure_rate,
) -> None:
    """Serve the vault over HTTP and MCP until stopped."""
    from kemory.auth import urls
    from kemory.connect import embeddings
    from kemory.server import run as running
    from kemory.server.accounts import names

    if (audience or email_domains) and not issuer:
        raise UsageError("--audience and --email-domain need --issuer.")
    if issuer:
        urls.require_secure(issuer)
    for given in filter(None, [public_url, *(origins or [])]):
        urls.origin(given)
    options = Options(
        host=host,
        workers=workers,
        database=database,
        issuer=issuer,
        audience=audience,
        client_id=client_id,
        email_domains=[names.domain(one) for one in email_domains or []],
        public_url=public_url,
        origins=[origin.lower().rstrip("/") for origin in origins or []],
        toolsets=catalog.named([toolsets]),
        proxies=proxies,
        max_body=max_body,
        max_import=max_import,
        rate=rate,
        failure_rate=failure_rate,
    )
    has_users = running.has_users(options)
    options = replace(options, port=running.free_port(host, port))
    url = f"http://{f'[{host}]' if ':' in host else host}:{options.port}"
    model = embeddings.state()

    output.note(f"Starting at {url}")
    if model.status == "ready":
        output.note(f"Recall goes by words and by meaning, with {model.model}.")
    else:
        step = f" To download it: kemory embeddings {model.model}" if model.can_download else ""
        output.note(f"Recall goes by words alone. {model.reason}{step}")
    if issuer and not email_domains:
        output.note("Only users that you add can sign in. --email-domain lets a whole domain in.")
    if not (has_users or email_domains):
        same = ", with the same --database" if database else ""
        output.note(f"There are no users yet. Run `kemory server add-user EMAIL`{same}.")
    if not urls.is_loopback(host) and not (public_url or "").startswith("https:"):
        output.warn("This is plain HTTP. Put a TLS proxy in front, and name it in --public-url.")
    output.result({"url": url, "recall": "meaning" if model.status == "ready" else "words"})
    print(end="", flush=True)
    running.serve(options)


app.add_typer(server_admin.app)
