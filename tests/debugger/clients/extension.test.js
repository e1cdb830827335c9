// Checks the VS Code extension's grammar and problem matcher with the engines that VS Code uses.
"use strict";

const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");
const { croq, kernelPath, lineOf } = require("./common.js");

const extension = path.join(__dirname, "../../../editors/vscode");
const { contributes } = JSON.parse(fs.readFileSync(path.join(extension, "package.json"), "utf8"));

test("the problem matcher reads a finding", () => {
  const file = kernelPath("ring.co");
  const { stdout } = spawnSync(croq, ["verify", file, "-D", "FAULT=1"], { encoding: "utf8" });
  const { pattern } = contributes.problemMatchers[0];
  const problems = stdout.split("\n").flatMap((line) => {
    const match = new RegExp(pattern.regexp).exec(line);
    return match?.[pattern.severity] === "error" ? [[match[pattern.file], Number(match[pattern.line]), match[pattern.code]]] : [];
  });
  assert.deepEqual(problems, [[file, lineOf(file, "a_load = "), "race-async-read"]]);
});

test("the grammar tells the language's words apart", async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const file = path.join(extension, contributes.grammars[0].path);
  const grammar = await new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file),
  }).loadGrammar(contributes.grammars[0].scopeName);
  const line = "parallel wg by 2 : group-4 { shared f16 [8] s; tma.load.async a.at(0) => s; } // wait";
  const tokens = grammar?.tokenizeLine(line, textmate.INITIAL).tokens ?? [];
  const scopes = Object.fromEntries(tokens.map((token) => [line.slice(token.startIndex, token.endIndex), token.scopes[1]]));
  assert.equal(scopes["parallel"], "keyword.control.croqtile");
  assert.equal(scopes["group-4"], "support.constant.level.croqtile");
  assert.equal(scopes["f16"], "storage.type.croqtile");
  assert.equal(scopes["tma.load.async"], "support.function.croqtile");
  assert.equal(scopes["// wait"], "comment.line.double-slash.croqtile");

  const clause = "//@ requires sorted(x) // why";
  const parts = grammar?.tokenizeLine(clause, textmate.INITIAL);
  const inner = Object.fromEntries((parts?.tokens ?? []).map((token) => [clause.slice(token.startIndex, token.endIndex), token.scopes[2]]));
  assert.equal(inner["requires"], "keyword.control.contract.croqtile");
  assert.equal(inner["sorted"], "support.function.contract.croqtile");
  assert.equal(inner["// why"], "comment.line.double-slash.croqtile");
  assert.equal(parts?.ruleStack.depth, 1);
});
