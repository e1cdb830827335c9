-- CroqTile files, `:make`, and debugging with nvim-dap.
vim.api.nvim_create_autocmd({ "BufNewFile", "BufRead" }, {
  pattern = "*.co",
  command = "setlocal filetype=croqtile",
})

vim.api.nvim_create_autocmd("FileType", {
  pattern = "croqtile",
  callback = function()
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
  dap.adapters.croq = { type = "executable", command = "croq", args = { "dap" } }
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
