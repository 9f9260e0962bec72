// For every script of the project. Paths are from its root.
const globals = require("globals");

module.exports = [
  require("@eslint/js").configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { sourceType: "module", globals: globals.browser } },
  { files: ["tools/**/*.{js,cjs}", "tests/**/*.cjs"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
];
