// The searchable tree of a run's tests. What it shows is kept in the address: q, status, cause and order.
// Branches are built when opened, a page at a time, so the size of the run hardly matters.

const URGENCY = ["failed", "not_run", "flaky", "passed", "skipped", "xfail"];
const PAGE = 100;
const FEW = 10;
/** A view opens by itself whole up to so many tests; beyond that, only on the way to its first failures. */
const SMALL = 60;
const OPEN_BRANCHES = 12;
const OPEN_DETAILS = 5;
/** @type {Map<string, (a: Test, b: Test) => number>} */
const ORDERS = new Map([
  ["slowest", (a, b) => b.duration - a.duration],
  ["started", (a, b) => a.started - b.started],
]);

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const field = (id) => /** @type {HTMLInputElement} */ (byId(id));
const rows = () => [...byId("tree").querySelectorAll("summary")];
/** @param {string} status */
const word = (status) => status.replace("_", " ");
/** @param {string} status */
const isTrouble = (status) => URGENCY.indexOf(status) < URGENCY.indexOf("passed");

/** @type {Test[]} */
let tests = [];
/** @type {string | undefined} */
let details;
let severalProjects = false;
let view = new URLSearchParams();
/**
 * What the reader opened or closed, which outlasts a live update.
 * @type {Map<string, boolean>}
 */
const toggled = new Map();
/** How much more may open by itself. */
let budget = { total: 0, branches: 0, details: 0 };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {number} time */
function seconds(time) {
  if (time < 0.9995) return `${time && time < 0.0095 ? +(time * 1000).toFixed(2) : Math.round(time * 1000)}ms`;
  if (time < 59.95) return `${+time.toFixed(time < 9.995 ? 2 : 1)}s`;
  const whole = Math.round(time);
  return `${Math.floor(whole / 60)}m${String(whole % 60).padStart(2, "0")}s`;
}

/** @param {string} status */
function mark(status) {
  const made = element("span", `mark ${status}`);
  made.role = "img";
  made.ariaLabel = made.title = word(status);
  return made;
}

function read() {
  const lines = byId("rows").textContent.split("\n").filter(Boolean);
  tests = lines.map((line, index) => {
    const [status, id, project, runner, duration, started, slot, cause] = line.split("\t");
    const [took, began] = [Number(duration) / 1e6, Number(started) / 1e6];
    return { index, status, id, project, runner, cause, slot: +slot, duration: took, started: began, path: null };
  });
  severalProjects = tests.some((test) => test.project !== tests[0].project);
  byId("explorer").hidden = false;
  document.dispatchEvent(new CustomEvent("tests", { detail: { tests, seconds } }));
  renderFilters();
  render();
}

/**
 * A separator inside trailing [parameters] splits nothing. An id of one part sits in its folder or class.
 * @param {string} id
 */
function split(id) {
  const first = id.indexOf("::");
  if (first < 0) {
    const group = /^([\w./-]+)\/[^/]+$/.exec(id) ?? /^(\w+\.[\w.]+)\.\w+(?:[[(].*)?$/.exec(id);
    return group ? [group[1], id] : [id];
  }
  const bracket = id.endsWith("]") ? id.indexOf("[", first) : -1;
  if (bracket < 0) return id.split("::");
  const parts = id.slice(0, bracket).split("::");
  parts.push(parts.pop() + id.slice(bracket));
  return parts;
}

/** @param {Test} test */
const pathOf = (test) => (test.path ??= severalProjects ? [test.project, ...split(test.id)] : split(test.id));

/**
 * @param {Test[]} some
 * @returns {[string, number][]}
 */
function tally(some) {
  /** @type {Record<string, number>} */
  const counts = {};
  for (const { status } of some) counts[status] = (counts[status] ?? 0) + 1;
  return URGENCY.filter((status) => counts[status]).map((status) => [status, counts[status]]);
}

/**
 * A row whose body is built when it is first opened.
 * @param {string} key
 * @param {string} className
 * @param {boolean} open
 * @param {Node[]} head
 * @param {() => Node} fill
 */
function disclosure(key, className, open, head, fill) {
  const summary = element("summary", "", ...head);
  const made = element("details", className, summary);
  summary.dataset.key = key;
  const build = () => made.open && made.children.length === 1 && made.append(fill());
  made.open = toggled.get(key) ?? open;
  summary.addEventListener("click", () => toggled.set(key, !made.open));
  made.addEventListener("toggle", build);
  build();
  return made;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} show
 */
function paged(items, show, first = PAGE) {
  const list = element("div", "list");
  const more = element("button", "more");
  let shown = 0;
  const next = () => {
    const added = items.slice(shown, (shown += shown ? PAGE : first)).map(show);
    more.textContent = `Show more (${items.length - shown})`;
    more.remove();
    list.append(...added, ...(shown < items.length ? [more] : []));
    return added[0];
  };
  more.addEventListener("click", () => next().querySelector("summary")?.focus());
  next();
  return list;
}

/** @param {Test} test */
function heldDetail(test) {
  details ??= byId("details").textContent;
  const start = details.indexOf(`<article id="detail-${test.index}"`);
  return start < 0 ? "" : details.slice(details.indexOf(">", start) + 1, details.indexOf("</article>", start));
}

/**
 * Both sources hold markup that muster has escaped.
 * @param {Test} test
 */
function detail(test) {
  const made = element("div", "detail");
  const held = heldDetail(test);
  const { source } = byId("rows").dataset;
  const query = new URLSearchParams({ id: test.id, project: test.project, runner: test.runner });
  const history = Object.assign(element("a", "button", "History of this test"), { href: `/test?${query}` });
  /** @param {string} markup */
  const fill = (markup) => {
    if (markup) made.innerHTML = markup;
    else made.append(element("h3", "", test.id), element("p", "quiet", "Nothing more was recorded."));
    if (source) made.append(history);
  };
  if (held || !source) fill(held);
  else fetch(`${source}?${query}`).then((response) => (response.ok ? response.text() : "")).then(fill, () => fill(""));
  return made;
}

/**
 * @param {Test} test
 * @param {string} label
 */
function leaf(test, label) {
  const open = budget.total === 1 || test.id === view.get("q") || (test.status === "failed" && budget.details-- > 0);
  const head = [mark(test.status), element("span", "label", label || test.project), element("time", "", seconds(test.duration))];
  return disclosure(`${test.project}\t${test.runner}\t${test.id}`, "test", open, head, () => detail(test));
}

/**
 * @param {Test[]} members
 * @param {number} depth
 * @returns {HTMLElement}
 */
function branch(members, depth) {
  // Parts that all members share make one row.
  const path = pathOf(members[0]);
  let end = depth + 1;
  while (members.every((test) => pathOf(test).length > end + 1 && pathOf(test)[end] === path[end])) end++;
  const counts = tally(members);
  const open = budget.total <= SMALL || members.length === budget.total || (isTrouble(counts[0][0]) && budget.branches-- > 0);
  const head = [
    element("span", "label", path.slice(depth, end).join(" › ")),
    ...counts.map(([status, count]) => element("span", "count", mark(status), `${count}`)),
    element("time", "", seconds(members.reduce((sum, test) => sum + test.duration, 0))),
  ];
  return disclosure(path.slice(0, end).join("::"), "branch", open, head, () => level(members, end));
}

/**
 * The rows for tests whose paths agree up to `depth`. A test with subtests leads its own branch.
 * @param {Test[]} members
 * @param {number} depth
 */
function level(members, depth) {
  /** @type {Map<string | Test, { members: Test[], rank: number }>} */
  const groups = new Map();
  for (const test of members) {
    const part = pathOf(test)[depth] ?? test;
    const group = groups.get(part) ?? { members: [], rank: URGENCY.indexOf("passed") };
    groups.set(part, group);
    group.members.push(test);
    group.rank = Math.min(group.rank, URGENCY.indexOf(test.status));
  }
  const ordered = [...groups.values()].toSorted((a, b) => a.rank - b.rank);
  // The passes of one branch must not push the failures of the next out of sight.
  const troubled = ordered.filter(({ rank }) => isTrouble(URGENCY[rank])).length;
  const first = depth > 0 && troubled > 0 && ordered.length > troubled + FEW ? Math.min(troubled, PAGE) : PAGE;
  /** @param {{ members: Test[] }} group */
  const row = ({ members: some }) => {
    const path = pathOf(some[0]);
    return some.length === 1 && path.length <= depth + 1 ? leaf(some[0], path[path.length - 1]) : branch(some, depth);
  };
  return paged(ordered, row, first);
}

function matching() {
  const words = (view.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {Test} test */
  const named = (test) => {
    const name = `${severalProjects ? test.project : ""} ${test.id}`.toLowerCase();
    return words.every((each) => name.includes(each));
  };
  const [status, cause] = [view.get("status"), view.get("cause")];
  return tests.filter(
    (test) => (!status || test.status === status) && (!cause || test.cause === cause) && (!words.length || named(test)),
  );
}

function render() {
  const shown = matching();
  const total = shown.length;
  budget = { total, branches: OPEN_BRANCHES, details: OPEN_DETAILS };
  const order = ORDERS.get(view.get("order") ?? "");
  const focused = document.activeElement?.getAttribute("data-key");
  if (order) budget.details = 0;
  /** @param {Test} test */
  const flat = (test) => leaf(test, severalProjects ? `${test.project} › ${test.id}` : test.id);
  byId("tree").replaceChildren(order ? paged(shown.toSorted(order), flat) : level(shown, 0));
  // What the reader opens from here on opens alone.
  budget = { total: Infinity, branches: 0, details: 0 };
  rows().find((row) => row.dataset.key === focused)?.focus({ preventScroll: true });

  const clear = Object.assign(element("a", "", "Show all"), { href: "#all" });
  const note = `${total} of ${tests.length} tests${view.has("cause") ? " failed this way" : " match"}. `;
  byId("matches").replaceChildren(...(total === tests.length ? [] : [note, clear]));
  for (const button of byId("filters").querySelectorAll("button")) {
    button.ariaPressed = String(button.value === (view.get("status") ?? ""));
  }
}

function renderFilters() {
  const focused = byId("filters").querySelector(":focus")?.getAttribute("value");
  const buttons = [/** @type {const} */ (["", tests.length]), ...tally(tests)].map(([status, count]) => {
    const button = element("button", "", word(status) || "all", " ", element("small", "", `${count}`));
    button.value = status;
    button.addEventListener("click", () => change("status", status));
    return button;
  });
  byId("filters").replaceChildren(...buttons);
  buttons.find((button) => button.value === focused)?.focus({ preventScroll: true });
}

/**
 * @param {string} name
 * @param {string} value
 */
function change(name, value) {
  if (value) view.set(name, value);
  else view.delete(name);
  if (name === "status") view.delete("cause");
  view.delete("all");
  toggled.clear();
  render();
  history.replaceState(null, "", `#${view}`);
}

function follow() {
  view = new URLSearchParams(location.hash.slice(1));
  field("search").value = view.get("q") ?? "";
  field("order").value = view.get("order") ?? "";
  toggled.clear();
}

/**
 * Up and down move between rows; right and left open and close them.
 * @param {KeyboardEvent} event
 */
function steer(event) {
  const all = rows().filter((each) => each.checkVisibility());
  const row = all.find((each) => each === event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const open = { ArrowRight: true, ArrowLeft: false }[event.key];
  if (!row || event.altKey || (!step && open === undefined)) return;
  event.preventDefault();
  if (step) all[all.indexOf(row) + step]?.focus();
  else if (row.closest("details")?.open !== open) row.click();
}

if (byId("explorer")) {
  follow();
  read();
  document.addEventListener("rows", read);
  byId("search").addEventListener("input", () => change("q", field("search").value));
  byId("order").addEventListener("change", () => change("order", field("order").value));
  byId("tree").addEventListener("keydown", steer);
  addEventListener("hashchange", () => {
    if (location.hash === "#content") return;
    follow();
    render();
    byId("explorer").scrollIntoView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || document.activeElement?.matches("input, select")) return;
    event.preventDefault();
    byId("search").focus();
  });
}
