// Keeps the parts of a page that are marked `data-live` up to date, and serves `data-copy` buttons.
// Every page works without it.

const EVERY_MS = 2000;
const PATIENCE_MS = 15000;

/**
 * Makes `shown` look like `fresh` and touches only what differs, so that focus, scrolling, open
 * details and typed text stay as they are.
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const unused = [...shown.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const index = unused.findIndex((old) => identity(old) === identity(child));
    const [old] = index < 0 ? [] : unused.splice(index, 1);
    if (old) update(old, child);
    return old ?? child;
  });
  unused.forEach((old) => old.remove());
  children.forEach((child, index) => {
    const present = shown.childNodes[index] ?? null;
    if (present !== child) shown.insertBefore(child, present);
  });
}

/**
 * A form is known by its action, so that a button never comes to mean something else.
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("id")} ${node.getAttribute("action")}`;
}

/** @param {Document} page */
function show(page) {
  const focused = document.activeElement;
  const card = focused?.closest(".card");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) update(part, fresh);
  }
  if (document.activeElement === focused) return;
  // The focus follows a card to another column, or goes to the next card of its pull request.
  const link = card?.querySelector("h3 a")?.getAttribute("href");
  const places = card ? [`#${card.id} h3 a`, `.card h3 a[href="${link}"]`] : [];
  const target = [focused, ...places.map((it) => document.querySelector(it))].find((it) => it?.isConnected);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** @returns {Promise<boolean>} Whether the server answered. */
async function refresh() {
  try {
    const headers = { "X-Firstpass-Live": "1" };
    const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (answer.status === 401) location.reload();
    if (answer.ok) show(new DOMParser().parseFromString(await answer.text(), "text/html"));
    return answer.ok;
  } catch {
    return false;
  }
}

async function keepLive() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    if (document.hidden) continue;
    const isCurrent = await refresh();
    document.getElementById("offline")?.toggleAttribute("hidden", isCurrent);
  }
}

for (const button of document.querySelectorAll("button[data-copy]")) {
  // Only pages on HTTPS or localhost have a clipboard.
  button.toggleAttribute("hidden", !navigator.clipboard);
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.getAttribute("data-copy") ?? "");
    button.textContent = "Copied";
  });
}

await keepLive();
