-- Starts `tidepool lsp` for .tide files. It works from Neovim 0.7 on.
local client
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  pattern = "*.tide",
  callback = function(event)
    vim.bo[event.buf].filetype = "tide"
    vim.bo[event.buf].omnifunc = "v:lua.vim.lsp.omnifunc"
    local config = { name = "tidepool", cmd = { "tidepool", "lsp" }, root_dir = vim.fn.getcwd() }
    client = client or (vim.lsp.start or vim.lsp.start_client)(config)
    vim.lsp.buf_attach_client(event.buf, client)
  end,
})
