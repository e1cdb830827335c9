// Drives `croq dap` with the client that VS Code's own adapters are tested with.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");
const { croq, kernelPath, lineOf } = require("./common.js");

const ring = kernelPath("ring.co");
const scalar = kernelPath("scalar.co");
const TIMEOUT = 120_000;

class Editor extends DebugClient {
  threadId = 0;

  /**
   * @param {import("node:test").TestContext} context
   * @param {object} configuration
   */
  static async open(context, configuration) {
    const editor = new Editor(croq, "dap", "croq");
    editor.defaultTimeout = TIMEOUT;
    await editor.start();
    context.after(() => editor.stop());
    await Promise.all([editor.waitForEvent("initialized"), editor.launch(configuration)]);
    return editor;
  }

  /**
   * Makes a request, and gives the stop that follows it.
   * @param {string} command
   * @param {object} more
   */
  async move(command, more = {}) {
    const [event] = await Promise.all([
      this.waitForEvent("stopped"),
      this.send(command, { threadId: this.threadId, ...more }),
    ]);
    this.threadId = event.body.threadId;
    return event.body;
  }

  async frames() {
    return (await this.stackTraceRequest({ threadId: this.threadId })).body.stackFrames;
  }

  /** @param {string} expression */
  async value(expression, context = "watch") {
    const frameId = (await this.frames())[0].id;
    return (await this.evaluateRequest({ expression, frameId, context })).body.result;
  }

  /** @param {number} variablesReference */
  async children(variablesReference) {
    const { variables } = (await this.variablesRequest({ variablesReference })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  /** @param {string} name */
  async scope(name) {
    const { scopes } = (await this.scopesRequest({ frameId: (await this.frames())[0].id })).body;
    return this.children(scopes.find((scope) => scope.name === name)?.variablesReference ?? 0);
  }
}

test("a conditional breakpoint, scopes, and stepping both ways", async (context) => {
  const editor = await Editor.open(context, { program: scalar, kernel: "rotate_rows", shape: "M=2" });
  const line = lineOf(scalar, "line.at(t) = value");
  const set = await editor.setBreakpointsRequest({
    source: { path: scalar },
    breakpoints: [{ line, condition: "row == 1 && t == 3 && k == 2" }, { line, condition: "nothing > 0" }],
  });
  assert.deepEqual(set.body.breakpoints.map((point) => point.verified), [true, false]);

  const stop = await editor.move("configurationDone");
  assert.equal(stop.reason, "breakpoint");
  assert.deepEqual(stop.hitBreakpointIds, [set.body.breakpoints[0].id]);
  const frames = await editor.frames();
  assert.equal(frames[0].line, line);
  assert.equal(frames[0].source?.path, scalar);
  assert.deepEqual(frames.slice(1).map((frame) => frame.name), ["foreach k = 2", "parallel row = 1, t = 3", "rotate_rows(M = 2)"]);
  assert.equal((await editor.scope("Variables")).value.value, "105");
  const cells = await editor.children((await editor.scope("Tiles")).line.variablesReference);
  assert.equal(cells["[3]"].value, "104");

  await editor.move("next");
  assert.equal(await editor.value("line[3]"), "105");
  await editor.move("stepBack");
  assert.equal((await editor.frames())[0].line, line);
  assert.equal(await editor.value("line[3]"), "104");
  await editor.move("stepOut");
  assert.equal((await editor.frames())[0].line, lineOf(scalar, "table.at("));
  await assert.rejects(editor.value("line[8]"), /outside/);
  assert.equal((await editor.move("reverseContinue")).reason, "breakpoint");

  await Promise.all([editor.waitForEvent("terminated"), editor.continueRequest({ threadId: editor.threadId })]);
});

test("without debugging, neither a breakpoint nor a finding stops the run", async (context) => {
  const editor = await Editor.open(context, { program: ring, shape: "M=64,K=192", args: ["-D", "FAULT=2"], noDebug: true, stopOnEntry: true });
  editor.on("stopped", () => assert.fail("it stopped"));
  await editor.setBreakpointsRequest({ source: { path: ring }, breakpoints: [{ line: lineOf(ring, "trigger full") }] });
  let printed = "";
  editor.on("output", (event) => (printed += event.body.output));
  const [exit] = await Promise.all([editor.waitForEvent("exited"), editor.configurationDoneRequest()]);
  assert.equal(exit.body.exitCode, 1);
  assert.match(printed, /error/);
});

test("columns count as the editor does, and all of a long row is listed", async (context) => {
  const columns = [];
  for (const columnsStartAt1 of [true, false]) {
    const editor = new Editor(croq, "dap", "croq");
    await editor.start();
    context.after(() => editor.stop());
    await editor.initializeRequest({ adapterID: "croq", columnsStartAt1 });
    const configuration = { program: scalar, kernel: "rotate_rows", shape: "M=1500", stopOnEntry: true };
    await Promise.all([editor.waitForEvent("initialized"), editor.send("launch", configuration)]);
    await editor.move("configurationDone");
    const [frame] = await editor.frames();
    columns.push(frame.column);
    const { variablesReference } = (await editor.evaluateRequest({ expression: "x", frameId: frame.id })).body;
    assert.equal(Object.keys(await editor.children(variablesReference)).length, 1500);
  }
  assert.equal(columns[0], columns[1] + 1);
});

test("a data breakpoint on an element stops at its writer", async (context) => {
  const editor = await Editor.open(context, { program: scalar, kernel: "rotate_rows", shape: "M=1" });
  await editor.setBreakpointsRequest({ source: { path: scalar }, breakpoints: [{ line: lineOf(scalar, "mutable s32 value") }] });
  await editor.move("configurationDone");
  const { variablesReference } = (await editor.scope("Tiles")).line;
  const { dataId } = (await editor.dataBreakpointInfoRequest({ variablesReference, name: "[6]" })).body;
  assert.ok(dataId);
  await editor.setDataBreakpointsRequest({ breakpoints: [{ dataId, condition: "k == 1" }] });

  assert.equal((await editor.move("continue")).reason, "data breakpoint");
  assert.equal(await editor.value("t"), "6");
  assert.equal(await editor.value("line[6]"), "7");
});

test("a deadlock is an exception, with its threads and its explanation", async (context) => {
  const editor = await Editor.open(context, { program: ring, shape: "M=64,K=192", args: ["-D", "FAULT=2"] });
  assert.equal((await editor.move("configurationDone")).reason, "exception");
  const info = await editor.exceptionInfoRequest({ threadId: editor.threadId });
  assert.equal(info.body.exceptionId, "wait-never-satisfied");
  const { threads } = (await editor.threadsRequest()).body;
  assert.match(threads.find((thread) => thread.id === editor.threadId)?.name ?? "", /warpgroup 1 at k = 2 waits for phase 2 of `full\[0\]`/);
  assert.match(await editor.value("why", "repl"), /no thread is left to reach line/);
  assert.equal(await editor.value("t", "repl"), "0");
  const slots = await editor.children((await editor.scope("Events and futures")).full.variablesReference);
  assert.match(slots["[0]"].value, /^generation 1, 0 of 1 arrivals/);
});

test("the NaN filter stops where one is made", async (context) => {
  const editor = await Editor.open(context, { program: scalar, kernel: "normalise" });
  await editor.setExceptionBreakpointsRequest({ filters: ["nan"] });
  assert.equal((await editor.move("configurationDone")).reason, "exception");
  assert.equal(await editor.value("t"), "5");
});

test("pause stops an endless loop", async (context) => {
  const editor = await Editor.open(context, { program: scalar, kernel: "spin", args: ["--max-steps", "1000000000000"] });
  await Promise.all([editor.assertOutput("stdout", "spinning\n"), editor.configurationDoneRequest()]);
  assert.equal((await editor.threadsRequest()).body.threads.length, 1);
  assert.equal((await editor.move("pause")).reason, "pause");
  assert.ok(Number(await editor.value("count")) >= 0);
});
