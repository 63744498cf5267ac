// This keeps an open page up to date. It fetches the page again, and changes only what differs.

const seconds = Number(document.body.dataset.follow);
const offline = document.getElementById("offline");
let timer;

function isEdited(field) {
  if (field.matches("select")) {
    const first = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(first, 0);
  }
  return field.value !== field.defaultValue || field.checked !== field.defaultChecked;
}

// Whatever holds someone's typing stays on the page, even if the server no longer lists it.
function holdsTyping(node) {
  const fields = node.querySelectorAll?.("input:not([type=hidden]), select, textarea") ?? [];
  return [...fields].some((field) => field === document.activeElement || isEdited(field));
}

function idOf(node) {
  return node.getAttribute?.("id") ?? "";
}

function keyOf(node) {
  return `${node.nodeName} ${idOf(node)} ${node.classList?.[0] ?? ""}`;
}

function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = fresh.nodeValue;
  } else if (shown.nodeName !== "FORM" || !(shown.hasAttribute("aria-busy") || holdsTyping(shown))) {
    updateAttributes(shown, fresh);
    updateChildren(shown, fresh);
  }
}

function updateAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // The reader decides what is unfolded.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

// Elements that stay are never moved, because moving one would take the focus from it. So one that
// holds typing keeps its old place, and is not added a second time in its new one.
function updateChildren(shown, fresh) {
  let next = shown.firstChild;
  for (const node of [...fresh.childNodes]) {
    const match = findFrom(next, node);
    if (match) {
      removeBetween(next, match);
      update(match, node);
      next = match.nextSibling;
    } else if (!shown.children.namedItem(idOf(node))) {
      shown.insertBefore(node, next);
    }
  }
  removeBetween(next, null);
}

// Text matches only in place, so that white space cannot skip over an element that stays.
function findFrom(start, wanted) {
  for (let node = start; node; node = node.nextSibling) {
    if (keyOf(node) === keyOf(wanted)) return node;
    if (wanted.nodeType !== Node.ELEMENT_NODE) break;
  }
}

function removeBetween(start, end) {
  for (let node = start; node !== end; ) {
    const following = node.nextSibling;
    if (!holdsTyping(node)) node.remove();
    node = following;
  }
}

function show(page) {
  const focused = document.activeElement;
  const top = focused.getBoundingClientRect().top;
  document.title = page.title;
  for (const id of ["sections", "main"]) update(document.getElementById(id), page.getElementById(id));
  // A field stays under the finger when something arrives above it.
  if (focused.matches("input, select, textarea")) scrollBy(0, focused.getBoundingClientRect().top - top);
}

async function follow() {
  clearTimeout(timer);
  try {
    const response = await fetch(location.href, {
      headers: { "x-requested-with": "fetch" },
      redirect: "error",
      signal: AbortSignal.timeout(20_000),
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // A page such as that of an erased call is news. An outage is not, and must wipe nothing out.
    offline.hidden = response.status < 500 && page.getElementById("sections") !== null;
    if (offline.hidden) show(page);
  } catch {
    offline.hidden = false;
  }
  plan();
}

// A tab in the background still follows, slowly, so that its title counts what is waiting.
function plan() {
  clearTimeout(timer);
  timer = setTimeout(follow, (document.hidden ? 60 : seconds) * 1000);
}

document.addEventListener("visibilitychange", () => document.hidden || follow());
plan();
