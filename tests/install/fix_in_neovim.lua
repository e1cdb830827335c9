-- usage: nvim --headless --clean -l fix_in_neovim.lua PREFIX
-- Edits a faulty kernel without saving it, applies the quick fix, and waits for the proof.
local prefix = arg[1]
vim.g.croq_path = prefix .. "/bin/croq"
vim.cmd.source(prefix .. "/share/nvim/site/plugin/croq.lua")
vim.cmd.edit(prefix .. "/share/doc/croq/corpus/faults/missing_barrier_bad.co")

local function await(what, condition)
  assert(vim.wait(120000, condition, 20), "gave up waiting for " .. what)
end

local function shows(pattern)
  return function()
    local client = vim.lsp.get_clients({ name = "croq" })[1]
    local request = { textDocument = vim.lsp.util.make_text_document_params() }
    local answer = client and client:request_sync("textDocument/codeLens", request, 120000, vim.fn.bufnr())
    return answer and answer.result and answer.result[1].command.title:match(pattern) ~= nil
  end
end

await("the race", shows("^failed race"))
local before = vim.diagnostic.get(0)[1]
vim.api.nvim_buf_set_lines(0, 0, 2, false, {})
await("the race in the edited text", shows("^failed race"))
local race = vim.diagnostic.get(0)[1]
assert(race.code == "race-threads" and race.lnum == before.lnum - 2, vim.inspect(race))

local lines = vim.api.nvim_buf_line_count(0)
vim.api.nvim_win_set_cursor(0, { race.lnum + 1, race.col })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.isPreferred
  end,
})
await("the edit", function()
  return vim.api.nvim_buf_line_count(0) == lines + 1
end)
await("the proof", shows("^proved .*race"))
assert(#vim.diagnostic.get(0) == 0 and vim.bo.modified)

vim.fn.search("y.at")
vim.cmd.CroqGenerated()
await("the generated code", function()
  return vim.api.nvim_get_current_line():match("y%[") ~= nil
end)
