// Drives the inspector in headless Chromium: against a running Arena, and as `tidepool inspect` of the forge.
// The arguments are those two programs. With TIDEPOOL_SCREENSHOTS set to a folder, it leaves pictures there.
const assert = require("node:assert/strict");
const { execSync, spawn } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { after, test } = require("node:test");

const [arena, tidepool] = process.argv.slice(2);
let browser;
try {
  const executablePath = execSync("command -v chromium").toString().trim();
  browser = require("../../tools/node_modules/playwright-core").chromium.launch({ executablePath });
} catch {
  console.log("skipped: this needs Chromium and tools/node_modules, which `tools/dev setup` installs");
  process.exit(77);
}
after(async () => (await browser).close());

/** @returns {Promise<string[]>} The first lines that the program prints. It runs until the test ends. */
async function start(context, lines, program, ...words) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "inherit"] });
  context.after(() => child.kill());
  const printed = [];
  for await (const line of readline.createInterface(child.stdout)) if (printed.push(line) === lines) break;
  return printed;
}

async function visit(context, address) {
  const page = await (await browser).newPage({ viewport: { width: 1200, height: 640 } });
  page.setDefaultTimeout(20_000);
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("request", (request) => request.url().startsWith(new URL(address).origin) || troubles.push(request.url()));
  context.after(() => page.close().then(() => assert.deepEqual(troubles, [])));
  await page.goto(address);
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const enter = async (selector, text) => {
    await page.fill(selector, text);
    await page.press(selector, selector === "#statement" ? "Control+Enter" : "Enter");
  };
  const field = (name) => `[aria-label="${name}"]`;
  const seeField = (name, value) => page.waitForFunction(([at, text]) => globalThis.document.querySelector(at)?.value === text, [field(name), value]);
  const picture = async (name) => {
    for (const colorScheme of process.env.TIDEPOOL_SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.waitForTimeout(300);
      await page.screenshot({ path: path.join(process.env.TIDEPOOL_SCREENSHOTS, `${name}-${colorScheme}.png`) });
    }
  };
  return { page, press, see, enter, field, seeField, picture };
}

/** @returns {Promise<{status: number, body: any}>} */
function post(address, name, body, headers = {}) {
  const url = Object.assign(new URL(address), { pathname: `/api/${name}` });
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: "POST", headers }, async (response) =>
      resolve({ status: response.statusCode, body: JSON.parse((await response.toArray()).join("")) }));
    request.on("error", reject).end(body === undefined ? undefined : JSON.stringify(body));
  });
}

test("a running Arena", async (context) => {
  const [address] = await start(context, 2, arena);
  const { page, press, see, enter, field, seeField, picture } = await visit(context, address);
  await see("#rows td", "<img src=x");
  assert.equal(await page.title(), "Tidepool inspector");
  await page.waitForFunction(() => parseInt(globalThis.document.querySelector("#frame").textContent.slice(6)) > 100);
  await press("Pause");
  await see("#pause", "Resume");
  const { frame } = (await post(address, "state", {})).body;
  await press("Step");
  await see("#frame", new RegExp(`^frame ${(frame + 1).toLocaleString("en")}$`));

  await press("Console");
  await page.fill("#statement", "from Unit u | filter u.hea");
  await page.press("#statement", "Tab");
  await page.waitForFunction(() => globalThis.document.querySelector("#statement").value.endsWith("u.health"));
  const find = "from Unit u | join Body b (b.id == u.id)\n| filter b.seat == 77 | select { unit = entity_handle(u), u.health, b.x }";
  await enter("#statement", find);
  await page.click("#results .link");
  await seeField("Body.seat", "77");
  await enter(field("Unit.health"), "lots");
  await see("#entity-error", "expected");
  await enter(field("Unit.health"), "1234");
  await page.locator("#entity-error").waitFor({ state: "hidden" });
  await press("Run");
  await see("#results td", "1234");
  await press("Plan");
  await see("#plan", /ChunkScan Body.*actual 1,/);
  await picture("console");

  await press("Tables");
  await page.click("#table-list [name=Unit]");
  await press("health");
  await press("health \u25B4");
  await see("#rows tr:nth-child(2)", "1234");
  await picture("tables");
  await page.click("#table-list [name=Seat]");
  await enter("#filter", "player_id == 5 || id > 9900");
  await see("#rows tr:nth-child(3)", /^10055/);
  await press("Next");
  await see("#rows tr:nth-child(2)", /^9941/);
  await page.click("#rows tr:nth-child(2)");
  await press("Player 941");
  await seeField("Player.name", "player941");
  await press("Back");
  await page.click("#entity .link:has-text('Actor')");
  await seeField("Body.seat", "9941");
  await enter("#filter", "helth > 0");
  await see("#rows-error", "helth");

  await press("Close");
  await press("Map");
  await see("#map-note", /^[\d,]{5,} rows/);
  await page.click("#plot");
  await see("#entity h3", "Body");
  await picture("map");
  await press("Frames");
  await see("#frames td", "drift");
  await picture("frames");
  await press("Systems");
  await page.getByLabel("drift").uncheck();
  await see("#schedule summary", "drift  [disabled]");
  await picture("systems");
  await press("Memory");
  await see("#memory td", "Bolt");
});

test("requests that are refused", async (context) => {
  const [address, readOnly] = await start(context, 2, arena);
  const status = async (...request) => (await post(...request)).status;
  const { origin, port } = new URL(address);
  assert.equal(await status(address, "state", {}, { Origin: origin }), 200);
  assert.equal((await fetch(origin)).status, 403);
  assert.equal(await status(origin, "state", {}), 403);
  assert.equal(await status(origin + new URL(readOnly).search, "state", {}), 403);
  assert.equal(await status(address, "state", {}, { Origin: "http://example.com" }), 403);
  assert.equal(await status(address, "state", {}, { Host: `example.com:${port}` }), 403);
  assert.equal(await status(address, "run", undefined, { "Content-Length": 100_000_000 }), 413);
  assert.equal(await status(address, "run", undefined, { "Transfer-Encoding": "chunked" }), 411);
  assert.equal(await status(address, "run", [1]), 400);
  const endless = "from generate(100000) a | join generate(100000) b | filter a + b < 0";
  for (const name of ["run", "explain"]) assert.match((await post(address, name, { text: endless })).body.error, /steps of work/);

  const write = "from Player p | set { p.level = 0 }";
  assert.equal(await status(readOnly, "run", { text: write }), 403);
  assert.equal(await status(readOnly, "control", { action: "pause" }), 403);
  assert.equal(await status(readOnly, "edit", { table: "Player", id: "1", column: "level", value: "0" }), 403);
  assert.equal(await status(readOnly, "explain", { text: write }), 200);
  assert.notEqual(await status(readOnly, "rows", { table: "Player", filter: "true) | set { level = 0 } | filter (true" }), 200);
  assert.deepEqual((await post(readOnly, "run", { text: "from Player p | aggregate min(p.level)" })).body.rows, [["1"]]);
});

test("sorted pages are those of the same query", async (context) => {
  const [address] = await start(context, 2, arena);
  await post(address, "control", { action: "pause" });
  const { rows } = (await post(address, "rows", { table: "Body", filter: "vx > 0", sort: "y", descending: true, skip: 100 })).body;
  const query = "from Body b | filter b.vx > 0 | sort { -b.y, b.id } | skip 100 | take 50";
  assert.equal(rows.length, 50);
  assert.deepEqual(rows.map(({ cells }) => cells), (await post(address, "run", { text: query })).body.rows);
});

test("tidepool inspect", async (context) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "tidepool-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  const [schema, save] = [path.join(folder, "forge.tide"), path.join(folder, "save.db")];
  fs.copyFileSync(path.join(__dirname, "forge.tide"), schema);
  const fill = `insert Smith { name = "smith", coins = 1 };
    let top = insert Mould { parent = none, grade = 0 } | let low = insert Mould { parent = top, grade = 1 }
    | upsert Ore for low { heat = 5, metal = Metal.iron, at = Spot { x = 1, y = 2 } }
    | upsert Label for low { text = "a", marks = [1], maker = 1 };\n.save_world kept`;
  execSync(`"${tidepool}" run "${schema}" --db "${save}" -q '${fill}'`);
  const saved = fs.readFileSync(save);
  const [address] = await start(context, 1, tidepool, "inspect", schema, "--db", save, "--world", "kept");
  const { page, press, see, enter, field, seeField } = await visit(context, address);
  for (const [table, cell] of [["Hottest", "5"], ["Furnace", "1"], ["Ore", "iron"]]) {
    await page.click(`#table-list [name=${table}]`);
    await see("#rows td", cell);
  }
  await page.click("#rows tr:nth-child(2)");
  const edits = [["Ore.metal", "gold"], ["Ore.at", "{y = 7}", "{x = 1, y = 7}"], ["Label.text", '"); \u6C34 <b>'], ["Label.marks", "[3,4]", "[3, 4]"]];
  for (const [name, typed, shown = typed] of edits) {
    await enter(field(name), typed);
    await page.locator(`${field(name)}:not(:focus)`).waitFor();
    await seeField(name, shown);
  }
  await enter(field("Mould.grade"), "9");
  await see("#entity-error", "cannot be 9");
  await page.press(field("Mould.grade"), "Escape");
  await page.click("#entity .link:has-text('Smith 1')");
  await enter(field("Smith.coins"), "50");
  await page.locator(`${field("Smith.coins")}:not(:focus)`).waitFor();
  await press("Back");
  await press("set to null");
  await seeField("Label.maker", "");
  await page.click(".fields > span:text('ancestors') + div .link");
  await see(".fields > span", "children");

  const text = fs.readFileSync(schema, "utf8");
  fs.writeFileSync(schema, text.replace("kHeating = 1", "kHeating = one"));
  await see("#reload-error", "forge.tide:12:18");
  fs.writeFileSync(schema, text.replace("kHeating = 1", "kHeating = 100"));
  await page.locator("#reload-error").waitFor({ state: "hidden" });
  await press("Step");
  await see("#rows td", "105");
  await enter("#filter", "heat <");
  await see("#rows-error", "the condition is unfinished");
  await post(address, "run", { text: "insert Spark { life = 5 } | set { Furnace.fuel = 0 }" });
  await press("Step");
  await see("#fault", "division by zero");
  assert.deepEqual(fs.readFileSync(save), saved);
});
