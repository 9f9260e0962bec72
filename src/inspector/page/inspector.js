// The inspector's page. Whatever comes from rows is set as text. Only the report's sections, which the server has
// escaped, are set as HTML.

/**
 * @typedef {string | null} Cell
 * @typedef {{name: string, type: string, sorts?: boolean, table?: string}} Column
 * @typedef {{name: string, kind: string, columns: Column[], axes: string[]}} Table
 * @typedef {{table: string, id: string, generation?: number, label?: string}} Subject
 * @typedef {{name: string, type: string, value: Cell, whole: boolean, links: Subject[]}} Field
 * @typedef {{table: string, enabled: boolean, fields: Field[], tree?: {ancestors: Subject[], children: Subject[]}}} Row
 * @typedef {{name: string, phase: string, enabled: boolean}} System
 * @typedef {[id: string, x: number, y: number]} Point
 *
 * @typedef {object} Answers
 * @property {{tables: Table[], writable: boolean}} schema
 * @property {{frame: number, paused: boolean, reloads: number, reloadError: string, fault: string, rows: Record<string, number>, systems: System[]}} state
 * @property {{rows: {id: string, cells: Cell[]}[], more: boolean}} rows
 * @property {{points: Point[], whole: boolean}} points
 * @property {{title: string, generation?: number, rows: Row[]}} entity
 * @property {{columns: Column[], rows: Cell[][], total: number}} run
 * @property {{plan: string}} explain
 * @property {{word: string, names: string[]}} complete
 * @property {{html: string}} frames
 * @property {{html: string}} schedule
 * @property {{html: string}} memory
 * @property {object} edit
 * @property {object} control
 */

const PAGE_ROWS = 50;

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} body
 * @returns {Promise<Answers[Name]>}
 */
async function ask(name, body = {}) {
  const response = await fetch(`/api/${name}${location.search}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The game does not answer. If it has started again, open its new address.")));
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @param {string} id
 * @param {string} text It is hidden while this is empty.
 */
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = text === "";
}

/**
 * @param {string} errorId Shows the failure, if there is one.
 * @param {() => Promise<unknown>} action
 */
async function attempt(errorId, action) {
  try {
    await action();
    say(errorId, "");
    return true;
  } catch (error) {
    say(errorId, error instanceof Error ? error.message : String(error));
    return false;
  }
}

/** @type {Map<string, string>} */
const drawn = new Map();

/**
 * Whether this part has anything new to show. To draw it again for nothing would lose a selection or a click.
 * @param {string} part
 * @param {unknown} content
 */
function isNew(part, content) {
  const text = JSON.stringify(content);
  return drawn.get(part) !== text && Boolean(drawn.set(part, text));
}

/** @param {Cell} cell */
function cellOf(cell) {
  return make("td", { className: cell === null ? "quiet" : "" }, cell ?? "null");
}

/** @param {Subject} subject */
function linkTo(subject) {
  return make("button", { className: "link", onclick: () => open(subject) }, subject.label ?? subject.id);
}

/** @type {Answers["schema"]} */
let schema = { tables: [], writable: false };
let isPaused = false;
let reloads = 0;

// Tables.

const browsing = {
  table: "",
  filter: "",
  sort: "",
  descending: false,
  /** For each page so far but the first, the least id on it. @type {string[]} */
  starts: [],
  /** That of the next page. */
  next: "",
};

/** @param {Partial<typeof browsing>} change */
function browse(change) {
  Object.assign(browsing, { starts: [] }, change);
  return showRows();
}

async function showRows() {
  const table = schema.tables.find((each) => each.name === browsing.table);
  if (!table) return;
  const hasIds = table.kind === "persistent" || table.kind === "ephemeral";
  const request = () => {
    const { filter, sort, descending, starts } = browsing;
    const place = hasIds && !sort ? { first: starts.at(-1) } : { skip: starts.length * PAGE_ROWS };
    return { table: browsing.table, filter, sort, descending, ...place };
  };
  const asked = request();
  await attempt("rows-error", async () => {
    const page = await ask("rows", asked);
    if (JSON.stringify(asked) !== JSON.stringify(request()) || !isNew("rows", [asked, page])) return;
    browsing.next = String(BigInt(page.rows.at(-1)?.id ?? 0) + 1n);
    byId("page").textContent = `page ${browsing.starts.length + 1}`;
    byId("previous").disabled = browsing.starts.length === 0;
    byId("next").disabled = !page.more;
    const opens = hasIds || table.kind === "singleton";
    const rows = page.rows.map(({ id, cells }) =>
      make("tr", opens ? { className: "opens", onclick: () => open({ table: table.name, id }) } : {}, ...cells.map(cellOf)),
    );
    byId("rows").replaceChildren(make("tr", {}, ...table.columns.map(headingOf)), ...rows);
  });
}

/** @param {Column} column */
function headingOf({ name, type, sorts }) {
  const isKey = browsing.sort === name;
  const onclick = () => browse({ sort: name, descending: isKey && !browsing.descending });
  const arrow = !isKey ? "" : browsing.descending ? " \u25BE" : " \u25B4";
  return make("th", {}, make("button", { title: type, disabled: !sorts, onclick }, name + arrow));
}

/** @param {string} name */
function chooseTable(name) {
  byId("filter").value = "";
  for (const button of byId("table-list").querySelectorAll("button")) button.ariaCurrent = button.name === name ? "true" : null;
  return browse({ table: name, filter: "", sort: "", descending: false });
}

// The map.

const plot = {
  axes: "",
  filter: "",
  /** They only widen, so that points move and the frame does not. */
  bounds: [Infinity, -Infinity, Infinity, -Infinity],
  /** In pixels. @type {Point[]} */
  points: [],
};

async function showMap() {
  const request = { x: byId("map-x").value, y: byId("map-y").value, filter: plot.filter };
  if (!request.x) return;
  await attempt("map-error", async () => {
    const { points, whole } = await ask("points", request);
    if (isNew("axes", request)) plot.bounds = [Infinity, -Infinity, Infinity, -Infinity];
    plot.axes = request.x;
    drawPoints(points);
    const [left, right, bottom, top] = plot.bounds.map((bound) => Number(bound.toPrecision(4)));
    const ranges = points.length === 0 ? "" : `, x from ${left} to ${right} and y from ${bottom} to ${top}. A click picks one.`;
    byId("map-note").textContent = `${whole ? "" : "A sample of "}${points.length.toLocaleString("en")} rows${ranges}`;
  });
}

/** @param {Point[]} points */
function drawPoints(points) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("plot"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { clientWidth: width, clientHeight: height } = canvas;
  let [left, right, bottom, top] = plot.bounds;
  for (const [, x, y] of points)
    [left, right, bottom, top] = [Math.min(left, x), Math.max(right, x), Math.min(bottom, y), Math.max(top, y)];
  plot.bounds = [left, right, bottom, top];
  const margin = 10;
  /** @type {(value: number, from: number, to: number, size: number) => number} */
  const scale = (value, from, to, size) => margin + (from === to ? 0.5 : (value - from) / (to - from)) * (size - 2 * margin);
  plot.points = points.map(([id, x, y]) => [id, scale(x, left, right, width), scale(y, top, bottom, height)]);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = getComputedStyle(canvas).color;
  const size = points.length > 5000 ? 2 : 4;
  for (const [, x, y] of plot.points) pen.fillRect(x - size / 2, y - size / 2, size, size);
  const chosen = trail.at(-1);
  const picked = plot.points.find(([id]) => id === chosen?.id);
  if (!picked || !shownTables.includes(plot.axes.split(".")[0])) return;
  pen.strokeStyle = "#f97316";
  pen.lineWidth = 3;
  pen.arc(picked[1], picked[2], 9, 0, 2 * Math.PI);
  pen.stroke();
}

/** @param {MouseEvent} click */
function pickPoint({ offsetX, offsetY }) {
  /** @param {Point} point */
  const distance = ([, x, y]) => Math.hypot(x - offsetX, y - offsetY);
  const [nearest] = plot.points.filter((point) => distance(point) < 20).sort((a, b) => distance(a) - distance(b));
  if (nearest) open({ table: plot.axes.split(".")[0], id: nearest[0] });
}

// The entity.

/** The last is the one that is shown. @type {Subject[]} */
let trail = [];
/** @type {string[]} */
let shownTables = [];

/** @param {Subject} subject */
function open(subject) {
  return follow([...trail, { ...subject }]);
}

/** @param {Subject[]} subjects */
function follow(subjects) {
  trail = subjects;
  byId("entity").hidden = trail.length === 0;
  byId("back").disabled = trail.length < 2;
  return attempt("entity-error", showEntity);
}

async function showEntity() {
  const subject = trail.at(-1);
  if (!subject) return;
  const entity = await ask("entity", subject);
  const isTyping = document.activeElement instanceof HTMLInputElement && byId("entity-rows").contains(document.activeElement);
  if (subject !== trail.at(-1) || isTyping || !isNew("entity", entity)) return;
  // Another entity may come to have the id.
  subject.generation ??= entity.generation;
  shownTables = entity.rows.map((row) => row.table);
  byId("entity-title").textContent = entity.title;
  const parts = entity.rows.flatMap((row) => partsOf({ ...subject, table: row.table }, row));
  byId("entity-rows").replaceChildren(...(parts.length > 0 ? parts : [make("p", { className: "quiet" }, "It is gone.")]));
}

/**
 * @param {Subject} subject
 * @param {Row} row
 */
function partsOf(subject, { table, enabled, fields, tree }) {
  const grid = make("div", { className: "fields" });
  for (const field of fields)
    grid.append(make("span", { title: field.type }, field.name), make("div", {}, ...editorOf(subject, field), ...field.links.map(linkTo)));
  for (const [name, relatives] of Object.entries(tree ?? {})) {
    if (relatives.length > 0) grid.append(make("span", { className: "quiet" }, name), make("div", {}, ...relatives.map(linkTo)));
  }
  return [make("h3", {}, table, make("span", { className: "quiet" }, enabled ? "" : " (disabled)")), grid];
}

/**
 * @param {Subject} subject
 * @param {Field} field
 */
function editorOf(subject, { name, type, value, whole }) {
  /** @param {Cell} edited */
  const store = async (edited) => {
    if (!(await attempt("entity-error", () => ask("edit", { ...subject, column: name, value: edited })))) return;
    input.blur();
    drawn.delete("entity");
    await showEntity();
  };
  const input = make("input", {
    type: "text",
    ariaLabel: `${subject.table}.${name}`,
    value: value ?? "",
    placeholder: value === null ? "null" : "",
    // An input would drop the line breaks.
    readOnly: !schema.writable || !whole || /[\r\n\uFFFD]/.test(value ?? ""),
    onkeydown: ({ key }) => {
      if (key === "Enter" && !input.readOnly) store(input.value);
      if (key === "Escape") input.blur();
    },
    onblur: () => drawn.delete("entity"),
  });
  const mayClear = schema.writable && type.endsWith("?") && value !== null;
  return mayClear ? [input, make("button", { className: "link", onclick: () => store(null) }, "set to null")] : [input];
}

// The console.

/** @param {() => Promise<void>} action */
function inConsole(action) {
  for (const id of ["results", "suggestions"]) byId(id).replaceChildren();
  for (const id of ["plan", "result-note"]) say(id, "");
  return attempt("console-error", action);
}

async function runStatement() {
  const { columns, rows, total } = await ask("run", { text: byId("statement").value });
  /** @type {(cell: Cell, position: number) => HTMLElement} */
  const resultCell = (cell, position) => {
    const { table } = columns[position];
    const [id, generation] = (cell ?? "").split(":");
    return table && generation ? make("td", {}, linkTo({ table, id, generation: Number(generation), label: cell ?? "" })) : cellOf(cell);
  };
  byId("results").replaceChildren(
    make("tr", {}, ...columns.map(({ name, type }) => make("th", { title: type }, name))),
    ...rows.map((cells) => make("tr", {}, ...cells.map(resultCell))),
  );
  const count = `${rows.length < total ? `The first ${rows.length} of ` : ""}${total.toLocaleString("en")} row${total === 1 ? "" : "s"}`;
  say("result-note", columns.length === 0 ? "Done" : count);
}

/** @param {boolean} inserts Whether to put in what all the candidates start with. */
async function complete(inserts) {
  const input = byId("statement");
  const text = input.value;
  const cursor = input.selectionStart ?? text.length;
  const { word, names } = await ask("complete", { before: text.slice(0, cursor), after: text.slice(cursor) });
  if (input.value !== text) return;
  /** @param {string} name */
  const insert = (name) => {
    input.setRangeText(name, cursor - word.length, cursor, "end");
    input.focus();
    byId("suggestions").replaceChildren();
  };
  const candidates = names.filter((name) => name.toLowerCase().startsWith(word.toLowerCase()));
  byId("suggestions").replaceChildren(
    ...candidates.slice(0, 12).map((name) => make("button", { className: "link", onclick: () => insert(name) }, name)),
  );
  let shared = candidates[0] ?? "";
  while (!candidates.every((name) => name.startsWith(shared))) shared = shared.slice(0, -1);
  if (inserts && shared.length >= word.length && shared !== word) insert(shared);
}

/** @param {KeyboardEvent} press */
function takeKey(press) {
  const input = byId("statement");
  const followsName = /[\w.@]$/.test(input.value.slice(0, input.selectionStart ?? 0));
  if (press.key === "Enter" && (press.ctrlKey || press.metaKey)) inConsole(runStatement);
  else if (press.key === "Tab" && !press.shiftKey && followsName) attempt("console-error", () => complete(true));
  else return;
  press.preventDefault();
}

// The frame loop.

/** @param {object} request */
async function control(request) {
  await attempt("offline", () => ask("control", request));
  await refresh();
}

async function showState() {
  const state = await ask("state");
  ({ paused: isPaused, reloads } = state);
  byId("frame").textContent = `frame ${state.frame.toLocaleString("en")}`;
  byId("pause").textContent = isPaused ? "Resume" : "Pause";
  say("fault", state.fault);
  say("reload-error", state.reloadError && `The last reload failed, so the game runs as it did before.\n\n${state.reloadError}`);
  for (const button of byId("table-list").querySelectorAll("button"))
    button.children[0].textContent = state.rows[button.name].toLocaleString("en");
  if (!isNew("switches", state.systems)) return;
  const switches = state.systems.map(({ name, phase, enabled }) => {
    const onchange = () => control({ action: enabled ? "disable" : "enable", system: name });
    return make("label", { title: phase }, make("input", { type: "checkbox", checked: enabled, disabled: !schema.writable, onchange }), ` ${name}`);
  });
  byId("switches").replaceChildren(...switches);
}

/** @param {"frames" | "schedule" | "memory"} name */
async function showSection(name) {
  const { html } = await ask(name);
  if (isNew(name, html)) byId(name).innerHTML = html || "No frame has run yet.";
}

/** @type {Record<string, () => Promise<unknown>>} */
const tabs = {
  tables: showRows,
  map: showMap,
  console: async () => {},
  frames: () => showSection("frames"),
  systems: async () => isNew("plans", [reloads, drawn.get("switches")]) && showSection("schedule"),
  memory: () => showSection("memory"),
};
let tab = "tables";

/** @param {string} name */
function chooseTab(name) {
  tab = name;
  for (const button of byId("tabs").querySelectorAll("button")) button.ariaCurrent = button.dataset.tab === name ? "true" : null;
  for (const each of Object.keys(tabs)) byId(each).hidden = each !== name;
  return refresh();
}

function refresh() {
  return attempt("offline", () => Promise.all([showState(), tabs[tab](), showEntity()]));
}

/**
 * @param {string} id
 * @param {() => unknown} action
 */
function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

function connectControls() {
  for (const button of byId("tabs").querySelectorAll("button")) button.onclick = () => chooseTab(button.dataset.tab ?? "");
  byId("pause").onclick = () => control({ action: isPaused ? "resume" : "pause" });
  byId("step").onclick = () => control({ action: "step" });
  onSubmit("filter-form", () => browse({ filter: byId("filter").value }));
  byId("next").onclick = () => browse({ starts: [...browsing.starts, browsing.next] });
  byId("previous").onclick = () => browse({ starts: browsing.starts.slice(0, -1) });
  onSubmit("map-form", () => {
    plot.filter = byId("map-filter").value;
    showMap();
  });
  byId("map-x").onchange = byId("map-y").onchange = showMap;
  byId("plot").onclick = pickPoint;
  byId("back").onclick = () => follow(trail.slice(0, -1));
  byId("close").onclick = () => follow([]);
  byId("run").onclick = () => inConsole(runStatement);
  byId("explain").onclick = () => inConsole(async () => say("plan", (await ask("explain", { text: byId("statement").value })).plan));
  byId("statement").onkeydown = takeKey;
  // A suggestion that fails is not worth a message.
  byId("statement").oninput = () => complete(false).catch(() => {});
}

async function start() {
  schema = await ask("schema");
  byId("mode").textContent = schema.writable ? "" : "read-only";
  byId("pause").disabled = byId("step").disabled = !schema.writable;
  const entries = schema.tables.map(({ name, kind }) =>
    make("li", {}, make("button", { name, title: kind, onclick: () => chooseTable(name) }, name, make("span", { className: "quiet" }))),
  );
  byId("table-list").replaceChildren(...entries);
  const axes = schema.tables.flatMap(({ name, axes: paths }) => paths.map((path) => `${name}.${path}`));
  for (const letter of ["x", "y"]) {
    byId(`map-${letter}`).replaceChildren(...axes.map((axis) => make("option", {}, axis)));
    byId(`map-${letter}`).value = axes.find((axis) => axis.endsWith(`.${letter}`)) ?? axes[0];
  }
  await chooseTable(schema.tables[0]?.name ?? "");
  await chooseTab(tab);
}

connectControls();
while (!(await attempt("offline", start))) await new Promise((resume) => setTimeout(resume, 1000));
for (;;) {
  await new Promise((resume) => setTimeout(resume, tab === "map" ? 50 : 400));
  if (!document.hidden) await refresh();
}
