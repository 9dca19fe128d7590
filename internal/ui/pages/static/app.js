// @ts-check
// Keeps a page up to date in place. The server renders everything; without this script the
// pages show the same but do not refresh.
"use strict";

/** The least time between refreshes, in milliseconds. */
const refreshInterval = 1000;
/** The wait before a refresh is this many times as long as the last one took, to spare a busy server. */
const slowdownFactor = 4;
const themeKey = "dagjob-theme";

/** Counts refreshes, so that an answer that another has overtaken is ignored. */
let latestRefresh = 0;

/**
 * Makes a node equal to another while keeping as much of it as can be kept,
 * and with that focus, selection, scroll position and what the reader has unfolded.
 * @param {Node} node
 * @param {Node} model
 */
function morph(node, model) {
  if (node instanceof Element && model instanceof Element) {
    morphAttributes(node, model);
    morphChildren(node, model);
  } else if (node instanceof Text && model instanceof Text && model.data.startsWith(node.data)) {
    node.appendData(model.data.slice(node.length));
  } else {
    node.nodeValue = model.nodeValue;
  }
}

/**
 * @param {Element} element
 * @param {Element} model
 */
function morphAttributes(element, model) {
  for (const name of element.getAttributeNames()) {
    if (name !== "open" && !model.hasAttribute(name)) element.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/**
 * Pairs children by id where they have one, else by their order among those of their kind.
 * @param {Element} element
 * @param {Element} model
 */
function morphChildren(element, model) {
  /** @param {Node} node */
  const key = (node) => node.nodeName + "#" + (node instanceof Element ? node.id : "");
  const spare = Map.groupBy(element.childNodes, key);
  const pairs = [...model.childNodes].map((wanted) => ({ wanted, kept: spare.get(key(wanted))?.shift() }));
  for (const surplus of [...spare.values()].flat()) surplus.remove();

  let place = element.firstChild;
  for (const { wanted, kept } of pairs) {
    if (kept && !kept.isEqualNode(wanted)) morph(kept, wanted);
    if (kept === place) place = place.nextSibling;
    else element.insertBefore(kept ?? wanted, place);
  }
}

/**
 * Shows times in the reader's zone.
 * @param {Document} page
 */
function localiseTimes(page) {
  const format = new Intl.DateTimeFormat(undefined, {
    month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
  });
  for (const time of page.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

/** @param {string} text */
function notify(text) {
  const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));
  notice.textContent = text;
  notice.hidden = text === "";
}

/** Brings the page into line with what the server now gives for its address. */
async function refresh() {
  const turn = ++latestRefresh;
  try {
    const response = await fetch(location.href);
    const text = await response.text();
    if (turn !== latestRefresh) return;
    if (!response.ok) return notify(text);
    show(new DOMParser().parseFromString(text, "text/html"));
    notify("");
  } catch {
    notify("The server does not answer. Trying again.");
  }
}

/** @param {Document} fresh */
function show(fresh) {
  const page = document.getElementById("page");
  const model = fresh.getElementById("page");
  if (!page || !model) return;
  const focused = document.activeElement;
  const log = document.getElementById("log");
  const following = !log || log.scrollTop + log.clientHeight >= log.scrollHeight - 1;
  localiseTimes(fresh);
  morph(page, model);
  // An element that has moved, as a row does when the order changes, has lost its focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (following) showEndOfLog();
}

function showEndOfLog() {
  const log = document.getElementById("log");
  log?.scrollTo(0, log.scrollHeight);
}

async function keepLive() {
  let delay = refreshInterval;
  while (document.querySelector("#page[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, delay));
    const start = performance.now();
    if (!document.hidden) await refresh();
    delay = Math.max(refreshInterval, slowdownFactor * (performance.now() - start));
  }
}

/** @param {HTMLElement} button */
async function kill(button) {
  if (!confirm(button.dataset.ask)) return;
  try {
    const response = await fetch(button.dataset.kill ?? "", { method: "POST" });
    if (!response.ok) alert(await response.text());
  } catch {
    alert("The server did not answer, so the kill may not have been made.");
  }
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.setItem(themeKey, root.dataset.theme);
}

/** @param {MouseEvent} event */
function onClick(event) {
  const target = event.target instanceof Element ? event.target.closest("#theme, [data-kill], [data-stay]") : null;
  if (!(target instanceof HTMLElement)) return;
  if (target.id === "theme") {
    switchTheme();
  } else if (!(target instanceof HTMLAnchorElement)) {
    void kill(target);
  } else if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
    // Sorting and paging leave the reader where they are.
    event.preventDefault();
    history.pushState(null, "", target.href);
    void refresh();
  }
}

addEventListener("click", onClick);
addEventListener("popstate", () => void refresh());
addEventListener("DOMContentLoaded", () => {
  localiseTimes(document);
  showEndOfLog();
  void keepLive();
});

// This comes last, as a browser that forbids storage throws here.
const savedTheme = localStorage.getItem(themeKey);
if (savedTheme) document.documentElement.dataset.theme = savedTheme;
