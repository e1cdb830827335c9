-- CroqTile files: the language server, `:make`, and debugging with nvim-dap.
-- `vim.g.croq_path` is the program, and `vim.g.croq_args` a list of options for `croq lsp`.
local function program()
  return vim.g.croq_path or "croq"
end

local function debug_failure(command)
  local launch = command.arguments[1]
  -- The debugger reads the file from disk.
  vim.cmd.update()
  local has_dap, dap = pcall(require, "dap")
  if has_dap then
    return dap.run(launch)
  end
  local words = vim.list_extend({ program(), "debug", launch.program, "--kernel", launch.kernel }, launch.args)
  vim.cmd.new()
  vim.fn.jobstart(words, { term = true })
end

local function show_generated(client)
  local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
  client:request("croq/generatedCode", place, function(problem, code)
    if problem then
      return vim.notify(problem.message, vim.log.levels.ERROR)
    end
    vim.cmd.vnew()
    vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(code.text, "\n"))
    vim.cmd("setlocal buftype=nofile bufhidden=wipe nomodifiable filetype=cpp")
    local marks = vim.api.nvim_create_namespace("croq")
    for _, line in ipairs(code.lines) do
      vim.api.nvim_buf_set_extmark(0, marks, line, 0, { line_hl_group = "Visual" })
    end
    vim.api.nvim_win_set_cursor(0, { (code.lines[1] or 0) + 1, 0 })
  end)
end

local function attach(client, buffer)
  vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  if vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  else
    vim.api.nvim_create_autocmd("DiagnosticChanged", {
      buffer = buffer,
      callback = function()
        vim.lsp.codelens.refresh({ bufnr = buffer })
      end,
    })
  end
  vim.api.nvim_buf_create_user_command(buffer, "CroqGenerated", function()
    show_generated(client)
  end, { desc = "Show the generated code for this line" })
end

local function start_server()
  if vim.fn.has("nvim-0.11") == 0 or vim.fn.executable(program()) == 0 then
    return
  end
  vim.lsp.start({
    name = "croq",
    cmd = vim.list_extend({ program(), "lsp" }, vim.g.croq_args or {}),
    commands = { ["croq.debug"] = debug_failure },
    on_attach = attach,
  })
end

vim.api.nvim_create_autocmd({ "BufNewFile", "BufRead" }, {
  pattern = "*.co",
  command = "setlocal filetype=croqtile",
})

vim.api.nvim_create_autocmd("FileType", {
  pattern = "croqtile",
  callback = function()
    start_server()
    vim.bo.commentstring = "// %s"
    vim.bo.makeprg = "croq-verify --brief %:S"
    vim.bo.errorformat = "%f:%l:%c: %t%*[a-z]: %m,%-G%.%#"
    vim.schedule_wrap(function(buffer)
      vim.bo[buffer].syntax = "cpp"
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd([[
          syntax match croqContract "//@\(\s\|\(requires\|ensures\|let\|unset\)\>\).*$" contains=croqClause,cNumbers
          syntax match croqClause "\<\(requires\|ensures\|let\|unset\|for\|if\)\>" contained
          highlight default link croqContract SpecialComment
          highlight default link croqClause Keyword
        ]])
      end)
    end)(vim.api.nvim_get_current_buf())
  end,
})

local has_dap, dap = pcall(require, "dap")
if has_dap then
  dap.adapters.croq = { type = "executable", command = program(), args = { "dap" } }
  dap.configurations.croqtile = {
    {
      type = "croq",
      request = "launch",
      name = "Debug this kernel",
      program = "${file}",
      shape = function()
        return vim.fn.input("Shape, or nothing to have one chosen: ")
      end,
    },
  }
end
