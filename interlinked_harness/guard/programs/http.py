"""The requests that HTTP clients would make."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from interlinked_harness.core.effects import UNKNOWN, Command, Word
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.guard.programs.hosts import is_loopback, read_address
from interlinked_harness.shell.options import Options

STDIN_NAMES = ("-", "/dev/stdin", "/dev/fd/0")

_CURL_DATA = ("-d", "--data", "--data-ascii", "--data-binary", "--json")
_CURL_RELAYS = ("-x", "--proxy", "--preproxy", "--socks4", "--socks4a", "--socks5", "--socks5-hostname")
_CURL_VALUED = f"""{" ".join((*_CURL_DATA, *_CURL_RELAYS))} --data-raw --data-urlencode -F --form --form-string -T
    --upload-file -X --request -H --header --url --url-query -o --output --output-dir -u --user -U --proxy-user -A
    --user-agent -e --referer -b --cookie -c --cookie-jar -D --dump-header -w --write-out -m --max-time -K --config
    --connect-timeout --retry --retry-delay --retry-max-time -r --range -C --continue-at -E --cert --cert-type --key
    --key-type --pass --cacert --capath --ciphers --pinnedpubkey --pubkey --netrc-file --oauth2-bearer --aws-sigv4
    --resolve --connect-to --unix-socket --abstract-unix-socket --interface --noproxy --proxy-header --limit-rate
    --max-redirs --max-filesize --proto --proto-redir --proto-default --tls-max --trace --trace-ascii --stderr -z
    --time-cond -y --speed-time -Y --speed-limit -Q --quote -P --ftp-port -t --mail-from --mail-rcpt --variable --rate
    --etag-save --etag-compare --keepalive-time --local-port --dns-servers --request-target --parallel-max"""
_WGET_VALUED = """--method --post-data --post-file --body-data --body-file --header -O --output-document -o -a -P -U -T
    -t -w -e -i -l -A -R -D -I -X -Q -B --output-file --append-output --directory-prefix --user-agent --timeout --tries
    --wait --waitretry --execute --input-file --level --accept --reject --domains --user --password --http-user
    --http-password --referer --load-cookies --save-cookies --certificate --private-key --ca-certificate --limit-rate"""
_HTTPIE_VALUED = """-a --auth -A --auth-type -o --output -p --print -s --style --pretty --session --session-read-only
    --raw --verify --cert --cert-key --proxy --timeout --max-redirects --default-scheme --format-options --bearer"""
_API_VALUED = "-X --method -f --raw-field -F --field -H --header --input -q --jq -t --template --hostname -p --cache"
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PURGE")
_HTTPIE_ITEM = lazy_regex(r"[^:=@]*+(:=@|=@|==|:=|[:=@])")
_METHOD_OVERRIDE = lazy_regex(r"x-(?:http-)?method(?:-override)?: *+(\w+)", re.I)


class Request(Struct, frozen=True):
    method: str  # in capitals
    urls: Sequence[str]
    body: Sequence[Word] = ()  # the parts that are written out in the command
    files: Sequence[Word] = ()  # the files whose content is sent, with a name from STDIN_NAMES for the input
    headers: Sequence[Word] = ()
    relays: Sequence[str] = ()  # proxies, and addresses used in place of a URL's own

    @property
    def has_body(self) -> bool:
        return bool(self.body or self.files)

    @property
    def effective_method(self) -> str:
        """The request's method, or the one in a method-override header, which many servers honour."""
        overrides = (match[1].upper() for header in self.headers if (match := _METHOD_OVERRIDE.match(header)))
        return next(overrides, self.method)

    def hosts(self) -> list[str]:
        addresses = map(read_address, (*self.urls, *self.relays))
        return [address.host for address in addresses if address.scheme != "file"]

    def outside_hosts(self, command: Command) -> list[str]:
        return [host for host in self.hosts() if not is_loopback(host, command)]


def requests_of(command: Command) -> list[Request]:
    read = _CLIENTS.get(command.program) or _API_CLIENTS.get(command.program)
    return list(read(command)) if read and "--help" not in command.args else []


def _file_named(name: str, within: Word) -> Word:
    """Make a word of a file name that is part of an argument, keeping the commands that produced it.

    This matters in `-d @<(env)` and `-F f=@"$(mktemp)"`.
    """
    return Word.of(name, sources=within.sources)


def _curl(command: Command) -> Iterator[Request]:
    groups: list[list[Word]] = [[]]
    for arg in command.args:
        if arg in ("--next", "-:"):
            groups.append([])
        else:
            groups[-1].append(arg)
    for group in groups:
        options = Options(group, _CURL_VALUED)
        if not options.has("-h", "-V", "--version", "-M", "--manual"):
            yield _curl_request(options)


def _curl_request(options: Options) -> Request:
    body = options.values("--data-raw", "--form-string", "--url-query")
    files = [Word("-") if name == "." else name for name in options.values("-T", "--upload-file")]
    for option, value in options.given:
        name = _curl_file(option, value or "")
        if value is not None and name is not None:
            files.append(_file_named(name, value))
        elif value is not None and option in (*_CURL_DATA, "--data-urlencode", "-F", "--form"):
            body.append(value)
    method = options.value("-X", "--request") or _curl_default_method(options, has_body=bool(body or files))
    urls: list[str] = [*options.values("--url"), *options.operands]
    if options.has("-K", "--config") and not urls:
        urls.append(UNKNOWN)
    relays: list[str] = [relay for relay in options.values(*_CURL_RELAYS) if relay]
    relays += (each.split(":", 2)[-1] for each in options.values("--resolve", "--connect-to"))
    if options.has("--unix-socket", "--abstract-unix-socket"):
        urls = [f"localhost{read_address(url).path}" for url in urls]
    return Request(method.upper(), urls, body, files, options.values("-H", "--header"), relays)


def _curl_default_method(options: Options, *, has_body: bool) -> str:
    if options.has("-G", "--get"):
        return "GET"
    if options.has("-T", "--upload-file"):
        return "PUT"
    return "POST" if has_body else "GET"


def _curl_file(option: str, value: str) -> str | None:
    if option in _CURL_DATA:
        return value[1:] if value.startswith("@") else None
    if option == "--data-urlencode":
        field, at, name = value.partition("@")
        return name if at and "=" not in field else None
    if option in ("-F", "--form"):
        content = value.partition("=")[2]
        return content[1:].partition(";")[0].strip('"') if content.startswith(("@", "<")) else None
    return None


def _wget(command: Command) -> Iterator[Request]:
    options = Options(command.args, _WGET_VALUED)
    body, files = options.values("--post-data", "--body-data"), options.values("--post-file", "--body-file")
    method = options.value("--method") or ("POST" if body or files else "GET")
    urls: list[str] = [*options.operands]
    if options.has("-i", "--input-file"):
        urls.append(UNKNOWN)
    if not options.has("-h", "-V", "--version"):
        yield Request(method.upper(), urls, body, files, options.values("--header"))


def _httpie(command: Command) -> Iterator[Request]:
    options = Options(command.args, _HTTPIE_VALUED)
    operands = options.operands
    method = operands.pop(0).upper() if len(operands) > 1 and operands[0].upper() in _METHODS else None
    if not operands or options.has("--offline", "--version"):
        return
    body, headers = options.values("--raw"), []
    files = [Word("-")] if command.stdin and not options.has("-I", "--ignore-stdin") else []
    for item in operands[1:]:
        match = _HTTPIE_ITEM.match(item)
        if match and match[1].endswith("@"):
            files.append(_file_named(item[match.end() :].partition(";")[0], item))
        elif match and match[1] in (":", "=="):
            headers.append(item)
        else:
            body.append(item)
    url = f"localhost{operands[0]}" if operands[0].startswith(":") else operands[0]
    relays = [proxy.partition(":")[2] for proxy in options.values("--proxy")]
    yield Request(method or ("POST" if body or files else "GET"), [url], body, files, headers, relays)


def _forge_api(command: Command) -> Iterator[Request]:
    """Yield the request that `gh api` or `glab api` would make."""
    if command.args[:1] != ("api",):
        return
    options = Options(command.args[1:], _API_VALUED)
    body, files = options.values("-f", "--raw-field"), options.values("--input")
    for field in options.values("-F", "--field"):
        value = field.partition("=")[2]
        if value.startswith("@"):
            files.append(_file_named(value[1:], field))
        else:
            body.append(field)
    host = options.value("--hostname") or ("api.github.com" if command.program == "gh" else "gitlab.com")
    urls = [path if "://" in path else f"https://{host}/{path.lstrip('/')}" for path in options.operands[:1]]
    method = options.value("-X", "--method") or ("POST" if body or files else "GET")
    yield Request(method.upper(), urls, body, files, options.values("-H", "--header"))


def _azure_api(command: Command) -> Iterator[Request]:
    if command.args[:1] == ("rest",):
        options = Options(command.args[1:], "-m --method -u --url --uri -b --body")
        urls = [
            url if "://" in url else f"https://management.azure.com{url}"
            for url in options.values("-u", "--url", "--uri")
        ]
        parts = options.values("-b", "--body")
        files = [_file_named(part[1:], part) for part in parts if part.startswith("@")]
        yield Request((options.value("-m", "--method") or "GET").upper(), urls, [] if files else parts, files)


_Reader = Callable[[Command], Iterator[Request]]
_CLIENTS: dict[str, _Reader] = {
    "curl": _curl,
    **dict.fromkeys(("wget", "wget2"), _wget),
    **dict.fromkeys(("http", "https", "httpie", "xh", "xhs", "curlie"), _httpie),
}
# These call one vendor, with the login that they have stored.
_API_CLIENTS: dict[str, _Reader] = {"gh": _forge_api, "glab": _forge_api, "az": _azure_api}
HTTP_CLIENTS = tuple(_CLIENTS)
