"use strict";

const fs = require("node:fs");
const path = require("node:path");

const croq = process.env.CROQ ?? "croq";

/** @param {string} name */
function kernelPath(name) {
  return path.join(__dirname, "..", "kernels", name);
}

/**
 * The number of the first line that holds the text.
 * @param {string} file
 * @param {string} text
 */
function lineOf(file, text) {
  return fs.readFileSync(file, "utf8").split("\n").findIndex((line) => line.includes(text)) + 1;
}

module.exports = { croq, kernelPath, lineOf };
