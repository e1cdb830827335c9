"use strict";

const vscode = require("vscode");

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  context.subscriptions.push(
    vscode.debug.registerDebugAdapterDescriptorFactory("croq", {
      createDebugAdapterDescriptor() {
        const program = vscode.workspace.getConfiguration("croq").get("path", "croq");
        return new vscode.DebugAdapterExecutable(program, ["dap"]);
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
}

module.exports = { activate };
