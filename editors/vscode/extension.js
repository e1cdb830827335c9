"use strict";

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

function program() {
  return vscode.workspace.getConfiguration("croq").get("path", "croq");
}

/** @param {vscode.FileSystemWatcher} headers */
async function startServer(headers) {
  await deactivate();
  /** @type {string[]} */
  const args = vscode.workspace.getConfiguration("croq").get("args", []);
  client = new LanguageClient(
    "croq",
    "Croq",
    { command: program(), args: ["lsp", ...args] },
    { documentSelector: [{ language: "croqtile" }], synchronize: { fileEvents: headers } },
  );
  await client.start();
}

/** @param {vscode.DebugConfiguration} configuration */
async function debugFailure(configuration) {
  // The debugger reads the file from disk.
  const uri = vscode.Uri.file(configuration.program);
  await (await vscode.workspace.openTextDocument(uri)).save();
  await vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(uri), configuration);
}

async function showGenerated() {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !client) return;
  const place = client.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
  /** @type {{text: string, lines: number[]}} */
  const { text, lines } = await client.sendRequest("croq/generatedCode", place);
  const document = await vscode.workspace.openTextDocument({ language: "cpp", content: text });
  const beside = await vscode.window.showTextDocument(document, { viewColumn: vscode.ViewColumn.Beside });
  if (lines.length === 0) return void vscode.window.setStatusBarMessage("That line makes no code of its own.", 5000);
  beside.selections = lines.map((line) => new vscode.Selection(line, 0, line + 1, 0));
  beside.revealRange(beside.selections[0], vscode.TextEditorRevealType.InCenter);
}

/** @param {vscode.ExtensionContext} context */
async function activate(context) {
  const headers = vscode.workspace.createFileSystemWatcher("**/*.{co,h,hpp,cuh,inc}");
  context.subscriptions.push(
    headers,
    vscode.commands.registerCommand("croq.debug", debugFailure),
    vscode.commands.registerCommand("croq.showGenerated", showGenerated),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("croq") && startServer(headers)),
    vscode.debug.registerDebugAdapterDescriptorFactory("croq", {
      createDebugAdapterDescriptor() {
        return new vscode.DebugAdapterExecutable(program(), ["dap"]);
      },
    }),
    // With no launch.json, F5 debugs the open file.
    vscode.debug.registerDebugConfigurationProvider("croq", {
      resolveDebugConfiguration(folder, configuration) {
        const defaults = { type: "croq", request: "launch", name: "Debug this kernel", program: "${file}" };
        return Object.assign(defaults, folder ? { cwd: folder.uri.fsPath } : {}, configuration);
      },
    }),
  );
  await startServer(headers);
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
