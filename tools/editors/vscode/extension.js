// Starts `tidepool lsp` for .tide files.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {vscode.ExtensionContext} context */
async function activate(context) {
  const command = vscode.workspace.getConfiguration("tidepool").get("path", "tidepool");
  const files = vscode.workspace.createFileSystemWatcher("**/*.tide");
  const client = new LanguageClient(
    "tidepool",
    "Tidepool",
    { command, args: ["lsp"] },
    { documentSelector: [{ language: "tide" }], synchronize: { fileEvents: files } },
  );
  context.subscriptions.push(files, client);
  await client.start();
}

module.exports = { activate };
