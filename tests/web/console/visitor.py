"""Uses the console as a browser without scripts would: by its pages' own links and forms."""

from copy import copy
from urllib.parse import urlencode

import httpx
from selectolax.lexbor import LexborHTMLParser

from tests.support.server import ADMIN
from tests.support.waiting import wait_for

HOSTILE = '"\'><script>document.title="hit"</script><img src=x id=hit>{{ 7 * 7 }}'
PAGES = ("", "/calls", "/overview", "/playground", "/playground/chat", "/playground/swml")

# Without keep-alive, each request may reach another worker.
_client = httpx.Client(
    auth=ADMIN, follow_redirects=True, trust_env=False, timeout=60, headers={"connection": "close"}
)


def visit(server, path="", **query):
    base = server if isinstance(server, str) else server.base
    return Page(_client.get(f"{base}/console{path}{'?' * bool(query)}{urlencode(query)}"))


def post(url, **options):
    origin = f"http://{httpx.URL(url).netloc.decode()}"
    return Page(_client.post(url, headers={"origin": origin}, **options))


def page_of(server, phone, showing="Completed", agent="agent"):
    """A call's page, once it shows these words."""

    def shown():
        page = visit(server, "/call", id=phone.call_id, agent=agent)
        return showing in page.text and page

    return wait_for(shown, what=showing)


class Page:
    def __init__(self, response):
        self.response = response
        self.status = response.status_code
        self.html = response.text
        self._tree = LexborHTMLParser(self.html)
        self.text = _words(self._tree.body)

    def all(self, selector):
        return self._tree.css(selector)

    def texts(self, selector):
        return [_words(node) for node in self.all(selector)]

    def follow(self, words):
        link = next(link for link in self.all("a") if words in _words(link))
        return Page(_client.get(self.response.url.join(link.attributes["href"])))

    def within(self, selector, words):
        """The same page, narrowed to the first such element that holds these words."""
        part = copy(self)
        part._tree = next(node for node in self.all(selector) if words in _words(node))
        part.text = _words(part._tree)
        return part

    def press(self, words, **typed):
        """Submit a button's form. A name that is no field's is an argument of a tool or action."""
        form = button = next(b for b in self.all("button") if _words(b) == words)
        while form.tag != "form":
            form = form.parent
        fields = {
            control.attributes["name"]: _value(control)
            for control in (*form.css("input, select, textarea"), button)
            if "name" in control.attributes
        }
        prefix = "field." if any(name.startswith("field.") for name in fields) else "argument."
        fields |= {k if k in fields else prefix + k: value for k, value in typed.items()}
        sent = {name: value for name, value in fields.items() if value is not None}
        url = self.response.url.join(form.attributes["action"])
        if form.attributes.get("method") == "post":
            return post(url, data=sent)
        return Page(_client.get(url, params=sent))


def _value(control):
    if control.tag == "textarea":
        return control.text()
    if control.tag == "select":
        control = control.css_first("[selected]") or control.css_first("option")
    if control.attributes.get("type") == "checkbox" and "checked" not in control.attributes:
        return None
    return control.attributes.get("value") or ""


def _words(node):
    return " ".join(node.text(separator=" ").split())
