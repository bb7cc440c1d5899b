"""The web extension. Every request goes to a loopback server that the test has started."""

import functools
import gzip
import json
import signal
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pexpect
import pytest
from harness import KEY, PATIENCE

from oneloop.agent.core.gate import Rule
from oneloop.agent.extensions.web.addresses import is_local
from oneloop.agent.extensions.web.pages import as_markdown
from oneloop.agent.permissions.rules import parse_rule
from oneloop.api import call

pytestmark = pytest.mark.extensions("web")
slow = pytest.mark.slow


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path, str(self.headers)))
        with suppress(OSError):  # the agent may hang up
            if self.path.startswith("/drip"):
                return self.drip()
            status, headers, body = self.server.pages[self.path.partition("?")[0]]
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

    def drip(self):
        start = b"X-Slow: " if self.path == "/drip-headers" else b"\r\n"
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + start)
        self.server.dripping.set()
        while not self.server.over.wait(0.02):
            self.wfile.write(b"x")

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """One server, which is two hosts: 127.0.0.1 and localhost."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.seen = {}, []
        self.dripping, self.over = threading.Event(), threading.Event()

    def url(self, path, host="127.0.0.1"):
        return f"http://{host}:{self.server_port}{path}"

    def page(self, body="PAGE", kind="text/plain", status=200, host="127.0.0.1", **headers):
        path = f"/docs/{len(self.pages)}"
        body = body.encode() if isinstance(body, str) else body
        self.pages[path] = status, headers | ({"Content-Type": kind} if kind else {}), body
        return self.url(path, host)

    def redirect(self, target, **options):
        return self.page("", status=302, Location=target, **options)

    @property
    def hosts(self):
        return [host.partition(":")[0] for host, _, _ in self.seen]


@pytest.fixture
def site(agent):
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


def fetch(agent, *urls, **options):
    calls = [call("web_fetch", url=url) for url in urls]
    return agent.run(sum(calls[1:], calls[0]), **options)


def texts(run):
    return [each.text for each in run.results]


def rules(agent, **lists):
    agent.write(".claude/settings.json", {"permissions": lists})


def hook(agent, script):
    hooks = [{"matcher": "WebFetch", "hooks": [{"type": "command", "command": script}]}]
    agent.write(".claude/settings.local.json", {"hooks": {"PreToolUse": hooks}})


# Pages


def test_html_becomes_markdown_with_whole_links_and_no_scripts(agent, site):
    html = """<title>Guide</title><style>p {color: red}</style>Intro<h1>Set up</h1>
        <script>track()</script><p>Call my_func, <a href="next">go on</a> or
        <a href="http://[broken">not</a>. <img alt="logo" src="/a.png"><img src="data:,AAAA">
        <pre>if x:\n    y()</pre>"""
    based = '<base href="/v2/"><a href="next">go on</a>'
    deep = "<div>word" * 600
    pages = [site.page(each, "Text/HTML") for each in (html, based, deep)]
    page, moved, unclosed = texts(fetch(agent, *pages))
    assert page.startswith("Guide\n\nIntro\n\n# Set up\n")
    assert f"my_func, [go on]({site.url('/docs/next')})" in page
    assert f"![logo]({site.url('/a.png')})" in page and "```\nif x:\n    y()\n```" in page
    assert not [each for each in ("track", "color", "AAAA") if each in page]
    assert moved == f"[go on]({site.url('/v2/next')})"
    assert unclosed.count("word") == 600


def test_other_text_is_unchanged_in_any_charset(agent, site):
    text = '{"a_b": "<b>café</b>"}\r\n'
    kinds = ["text/markdown", "application/json", "application/ld+json", "", "text/x; charset=odd"]
    pages = [site.page(text, kind) for kind in kinds]
    pages += [site.page(text.encode(each)) for each in ("utf-8-sig", "utf-16")]
    pages += [site.page(text.encode("latin-1"), "text/plain; charset=ISO-8859-1")]
    pages += [site.page(gzip.compress(text.encode()), Content_Encoding="gzip")]
    declared = site.page('<meta charset="koi8-r">привет'.encode("koi8-r"), "text/html")
    run = fetch(agent, *pages, declared, site.page(""))
    assert texts(run) == [text] * len(pages) + ["привет", "(no output)"]


def test_a_charset_is_read_as_a_browser_reads_it(agent, site):
    cases = [("iso-8859-1", "cp1252", "“5 €”"), ("gb2312", "gbk", "朱镕基")]
    cases += [("shift_jis", "cp932", "①番"), ("euc-kr", "cp949", "똠방")]
    pages = [
        site.page(text.encode(real), f"text/html; charset={said}") for said, real, text in cases
    ]
    pages += [site.page(b"\xff" + "café".encode(), "text/plain; charset=utf-8")]
    assert texts(fetch(agent, *pages)) == [text for *_, text in cases] + ["\ufffdcafé"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("2<sup>31</sup> - 1", "2^31 - 1"),
        ("<code>2<sup>n+1</sup></code>", "`2^(n+1)`"),
        ("log<sub>2</sub> 10<sup>-3</sup>", "log_2 10^-3"),
        ("<ol start=3><li>a<ul><li>b</ul><li value=7>c<li>d</ol>", "3. a\n   * b\n7. c\n8. d"),
    ],
)
def test_numbers_keep_their_meaning(agent, site, html, text):
    assert texts(fetch(agent, site.page(html, "text/html"))) == [text]


@pytest.mark.parametrize("item", ["<li>x</li>", "<li>x", "<li>x</li><svg></svg>"])
def test_the_work_for_a_list_grows_as_the_list_does(item):
    def calls_for(count):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            text = as_markdown(f"<ol>{item * count}</ol>", "http://localhost/")
        finally:
            sys.setprofile(None)
        assert text.endswith(f"{count}. x")
        return len(calls)

    calls_for(1)  # which does the imports
    assert calls_for(200) < 11 * calls_for(20)


def test_what_cannot_be_read_is_an_error_that_says_why(agent, site):
    cases = {
        site.page(b"%PDF", "application/pdf"): "application/pdf",
        site.page(b"\x7fELF\x01\0\0\0", "application/octet-stream"): "binary",
        site.page("<p>It moved.</p>", "text/html", 404): "404 Not Found.\nIt moved.",
        site.page(b"\0", "image/png", 500): "500",
        site.page("not gzip", Content_Encoding="gzip"): "Could not fetch",
        site.page("cut", Content_Length="99"): "Could not fetch",
        site.page(gzip.compress(b"x" * 5_000_001), Content_Encoding="gzip"): "over the limit",
        site.redirect(site.url("/docs/0").replace("http", "ftp")): "http:// or https://",
        site.redirect(site.url("/docs/0", "me@localhost")): "user name",
    }
    run = fetch(agent, *cases)
    assert all(run.errors) and len(site.seen) == len(cases)
    for text, cause in zip(texts(run), cases.values(), strict=True):
        assert cause in text


def test_a_bad_url_is_refused_before_any_request(agent, site):
    private = agent.write("private.txt", "MARKER")
    urls = ["", "localhost/a", private.as_uri(), "http://", "http://localhost:x/"]
    urls += [site.url("/", "localhost@127.0.0.1"), site.url("/a\nb")]
    run = fetch(agent, *urls)
    assert all("Invalid input" in text for text in texts(run)) and not site.seen


def test_a_long_page_is_saved_whole(agent, site):
    page = "line\n" * 20_000 + "MIDDLE\n" + "line\n" * 20_000
    [text] = texts(fetch(agent, site.page(page)))
    saved = text.partition("\n")[0].removeprefix("The whole text is in ")
    assert "MIDDLE" not in text and (agent.workspace / saved).read_text() == page


def test_no_key_cookie_or_saved_password_is_sent(agent, site):
    agent.write("../home/.netrc", "default login me password secret")
    first = site.redirect(site.page(), Set_Cookie="id=1")
    assert fetch(agent, first, first).errors == [False, False]
    sent = str(site.seen).lower()
    assert not [word for word in (KEY, "cookie", "authorization") if word in sent]


@slow
@pytest.mark.parametrize("path", ["/drip-headers", "/drip-body"])
def test_a_server_that_drips_meets_the_time_limit(agent, site, path):
    run = fetch(agent, site.url(path), env={"AGENT_FETCH_TIMEOUT": "0.5"})
    assert "took too long" in run.results[0].text


@slow
@pytest.mark.parametrize("flags", [[], ["--extension=parallel"]])
def test_ctrl_c_ends_a_fetch(agent, site, flags):
    drip = call("web_fetch", url=site.url("/drip-body"))
    run = agent.start(drip + drip, args=flags, env={"AGENT_FETCH_TIMEOUT": "600"})
    assert site.dripping.wait(PATIENCE)
    assert run.finish(signal.SIGINT).status == 130


# Permission


@pytest.mark.parametrize("mode", ["default", "plan", pytest.param("acceptEdits", marks=slow)])
def test_only_an_allowed_host_is_contacted_unasked(agent, site, mode):
    rules(agent, allow=["WebFetch(domain:localhost)"])
    run = fetch(agent, site.page(host="LOCALHOST"), site.page(), mode=mode)
    assert run.errors == [False, True] and "nobody is here to ask" in run.results[1].text
    assert site.hosts == ["localhost"]


def test_what_a_rule_covers(agent):
    cases = [  # only judged, and never fetched
        ("domain:example.com", "https://EXAMPLE.com.:8443/a", True),
        ("Domain: Example.COM.", "http://example.com", True),
        ("domain:example.com", "http://a.example.com", False),
        ("domain:example.com", "http://example.com.evil.test/example.com", False),
        ("domain:example.com", "http://evil.test#@example.com", False),
        ("domain:*.example.com", "http://a.b.example.com", True),
        ("domain:*.example.com", "http://example.com", False),
        ("domain:*.example.com", "http://badexample.com", False),
        ("domain:bücher.test", "http://xn--bcher-kva.test", True),
        ("domain:xn--bcher-kva.test", "http://BÜCHER.test", True),
        ("domain:example.com:443", "https://example.com", True),
        ("domain:example.com:80", "https://example.com", False),
        ("domain:127.0.0.1", "http://0x7f.1", True),
        ("domain:127.0.0.1", "http://[::ffff:127.0.0.1]", True),
        ("domain:[::1]", "http://[0:0::1]:81", True),
        ("domain:*", "http://example.com", True),
        ("domain:example.*", "http://example.org", True),
        ("domain:example.*", "http://example.evil.test", False),
        ("domain:api-*.bücher.test", "http://api-2.xn--bcher-kva.test", True),
        ("domain:localhost:*", "http://localhost:3000", True),
    ]
    unreadable = ["example.com", "domain:", "domain:https://example.com"]
    with agent.lead() as lead:
        tool = lead.session.tools["web_fetch"]
        covers, offer = functools.partial(tool.matches, lead), tool.offers
        for pattern, url, expected in cases:
            inputs = tool.inputs.validate({"url": url})
            assert covers(Rule("allow", "WebFetch", pattern), inputs) == expected, url
            assert covers(parse_rule("allow", *offer(inputs), ""), inputs), url
        for pattern in unreadable:
            each = [Rule(kind, "WebFetch", pattern) for kind in ("allow", "ask", "deny")]
            assert [covers(rule, inputs) for rule in each] == [False, True, True], pattern


def test_a_deny_rule_with_a_wildcard_matches_as_written(agent, site):
    rules(agent, deny=["WebFetch(domain:example.*)", "WebFetch(domain:local*)"])
    assert fetch(agent, site.page(), site.page(host="localhost")).errors == [False, True]


@pytest.mark.parametrize("rule", ["WebFetch", "WebFetch(domain:*)"])
def test_a_rule_for_every_host_does_not_open_this_machine(agent, site, rule):
    rules(agent, allow=[rule])
    urls = [site.page(host=host) for host in ("127.0.0.1", "localhost", "0x7f.1")]
    run = fetch(agent, *urls, mode="default")
    assert all("local or private" in text for text in texts(run)) and not site.seen


# Names that end in .test lead to our server, and only the first time that each is looked up.
OUR_NAMES = """
import socket

def look_up(host, *more, real=socket.getaddrinfo, seen=set(), **options):
    if host in seen:
        raise socket.gaierror("looked up twice")
    if host.endswith(".test"):
        seen.add(host)
        host = "127.0.0.1"
    return real(host, *more, **options)

socket.getaddrinfo = look_up
"""


def test_a_name_is_judged_by_the_address_that_it_leads_to(agent, site):
    rules(agent, allow=["WebFetch", "WebFetch(domain:a.test)", "WebFetch(domain:localhost)"])
    urls = [site.page(host="a.test"), site.redirect(site.page(host="b.test"), host="localhost")]
    run = fetch(agent, *urls, mode="default", env=agent.customize(OUR_NAMES))
    assert all("WebFetch(domain:127.0.0.1:" in text for text in texts(run))
    assert site.hosts == ["localhost"]


def test_the_address_that_was_judged_is_the_one_that_is_dialled(agent, site):
    rules(agent, allow=["WebFetch", "WebFetch(domain:127.0.0.1)"])
    run = fetch(agent, site.page(host="a.test"), mode="default", env=agent.customize(OUR_NAMES))
    assert texts(run) == ["PAGE"] and site.hosts == ["a.test"]


def test_a_denied_address_is_denied_under_any_name(agent, site):
    rules(agent, deny=["WebFetch(domain:127.0.0.1)"])
    assert "deny rule" in texts(fetch(agent, site.page(host="localhost")))[0] and not site.seen


def test_a_proxy_is_given_the_name(agent, site):
    site.pages[site.url("/far", "localhost")] = 200, {}, b"BY PROXY"
    env = {"HTTP_PROXY": site.url(""), "http_proxy": None, "NO_PROXY": "127.0.0.1"}
    run = fetch(agent, site.url("/far", "localhost"), env=env | {"no_proxy": None})
    assert texts(run) == ["BY PROXY"]


def test_which_addresses_are_local():
    local = ["10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "0.0.0.0", "::1", "fd00::1"]
    local += ["::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "224.0.0.1"]
    public = ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34"]
    assert [each for each in local + public if is_local(ip_address(each))] == local


def test_a_redirect_to_another_host_needs_permission(agent, site):
    rules(agent, allow=["WebFetch(domain:localhost)"])
    near, far = site.page(host="localhost"), site.page()
    starts = [site.redirect(each, host="localhost") for each in ("0", far)]
    followed, refused = texts(fetch(agent, *starts, mode="default"))
    assert followed == f"[Redirected to {near}]\nPAGE"
    assert far in refused and "Permission denied" in refused
    assert set(site.hosts) == {"localhost"}


@slow
def test_a_deny_rule_holds_across_a_redirect_and_a_loop_ends(agent, site):
    rules(agent, deny=["WebFetch(domain:localhost)"])
    loop = site.redirect("/docs/0")
    endless, denied = texts(fetch(agent, loop, site.redirect(site.page(host="localhost"))))
    assert "10 redirects" in endless and "deny rule" in denied
    assert site.hosts == ["127.0.0.1"] * 12


def test_a_hook_that_allows_the_first_url_does_not_allow_the_next(agent, site):
    allow = json.dumps({"hookSpecificOutput": {"permissionDecision": "allow"}})
    hook(agent, f"if grep -q //localhost; then echo '{allow}'; fi")
    run = fetch(agent, site.redirect(site.page(), host="localhost"), mode="default")
    assert run.errors == [True] and site.hosts == ["localhost"]


@slow
def test_a_hook_can_block_a_redirect(agent, site):
    hook(agent, "if grep -q //localhost; then echo NOT THERE >&2; exit 2; fi")
    run = fetch(agent, site.redirect(site.page(host="localhost")))
    assert "NOT THERE" in run.results[0].text and site.hosts == ["127.0.0.1"]


# Only the check, which names no port, is told this. A connection would go to our server.
LOOK_UP = """
import socket

def look_up(host, port, *more, real=socket.getaddrinfo, **options):
    if (host, port) == ("localhost", None):
        return [(0, 0, 0, "", ({address!r}, 0))]
    return real(host, port, *more, **options)

socket.getaddrinfo = look_up
"""


@pytest.mark.parametrize("address", ["169.254.0.9", "fe80::9", "::ffff:169.254.0.9"])
def test_a_name_that_leads_to_a_link_local_address_is_refused(agent, site, address):
    env = agent.customize(LOOK_UP.format(address=address))
    run = fetch(agent, site.page(host="localhost"), env=env)
    assert "link-local" in run.results[0].text and not site.seen


@slow
def test_the_question_shows_the_whole_url_and_always_allows_one_server(agent, site):
    first = site.page() + "?data=" + "x" * 300 + "THE-END"
    away = site.redirect(site.page(host="localhost"))
    turns = call("web_fetch", url=first), call("web_fetch", url=away), "Finished."
    run = agent.terminal(*turns, mode="default")
    for shown, answer in (("THE-END", "a"), ('"url": "http://localhost', "n")):
        run.screen.expect_exact(shown)
        run.screen.expect_exact("always allow WebFetch(domain:")
        run.type(answer)
    run.screen.expect(pexpect.EOF)
    saved = json.loads((agent.workspace / ".claude/settings.local.json").read_text())
    assert saved["permissions"]["allow"] == [f"WebFetch(domain:127.0.0.1:{site.server_port})"]
    assert run.errors == [False, True] and site.hosts == ["127.0.0.1"] * 2
