// Runs the TextMate grammar through the tokeniser that VS Code uses.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");

const tools = path.join(__dirname, "../../tools");
if (!fs.existsSync(`${tools}/node_modules`)) {
  console.log("skipped: this needs tools/node_modules, which `tools/dev setup` installs");
  process.exit(77);
}
const oniguruma = require(`${tools}/node_modules/vscode-oniguruma`);
const { Registry } = require(`${tools}/node_modules/vscode-textmate`);

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(`${tools}/node_modules/vscode-oniguruma/release/onig.wasm`));
  const loadGrammar = async () => require(`${tools}/editors/vscode/tide.tmLanguage.json`);
  const grammar = await new Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar }).loadGrammar("source.tide");
  const scopes = new Map();
  let state = null;
  for (const line of [
    "/// A unit.",
    "ephemeral table Unit { id: int @id; take: float }",
    "query named(n: long) { SELECT 'it''s } here' -- a note",
    "  from Unit }",
    'system grow(phase: update) { insert Pawn { name = "a // b" } | filter u.sort > 0x1F }',
  ]) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    for (const token of tokens) scopes.set(line.slice(token.startIndex, token.endIndex).trim(), token.scopes.at(-1));
    state = ruleStack;
  }
  const expected = {
    "/// A unit.": "comment.line.documentation.tide",
    "ephemeral table": "storage.type.tide",
    "@id": "variable.parameter.tide",
    float: "support.type.primitive.tide",
    named: "entity.name.function.tide",
    "s } here": "string.quoted.single.sql",
    "-- a note": "comment.line.double-dash.sql",
    from: "keyword.other.sql",
    insert: "keyword.control.tide",
    "a // b": "string.quoted.double.tide",
    "0x1F": "constant.numeric.tide",
    take: undefined,
    sort: undefined,
  };
  for (const [text, scope] of Object.entries(expected)) assert.equal(scopes.get(text), scope, text);
}

main();
