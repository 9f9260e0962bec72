-- Drives `tidepool lsp` through Neovim's client, with the set-up that the manual gives. It runs in the project's root.
local function main()
  local folder = vim.fn.tempname() .. " żółw"
  vim.fn.mkdir(folder, "p")
  vim.fn.writefile({
    "\239\187\191// 🐢 Żółwie\r",
    "/// Powolny, ale 水.\r",
    "ephemeral table Turtle { id: int @id; speed: float; name: string }\r",
  }, folder .. "/tables.tide")
  vim.fn.writefile({
    'import "tables.tide"',
    'system crawl(phase: update) { from Turtle t | set { t.speed += 1 } }',
    'query named() { from Turtle t | filter t.name == "🐢é" && t.speed > 0 | select t.speed }',
  }, folder .. "/game.tide")
  dofile("tools/editors/neovim.lua")
  vim.cmd("cd " .. vim.fn.fnameescape(folder))
  vim.cmd("edit game.tide")
  local function wait_for(what, condition) assert(vim.wait(30000, condition, 5), "gave up waiting for " .. what) end
  wait_for("the server", function() return vim.lsp.buf_get_clients(0)[1] and vim.lsp.buf_get_clients(0)[1].initialized end)

  local function ask(method, line, before, extra)
    local _, column = vim.fn.getline(line):find(before, 1, true)
    vim.api.nvim_win_set_cursor(0, { line, column })
    local parameters = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), extra or {})
    local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, parameters, 30000))
    assert(not answer.error, vim.inspect(answer.error))
    return answer.result
  end
  local function has(text, piece) assert(text:find(piece, 1, true), piece .. " is not in " .. text) end

  has(ask("hover", 3, "&& t.").contents.value, "speed: float")
  has(ask("hover", 2, "from ").contents.value, "Powolny, ale 水.")
  has(ask("hover", 2, "system ").contents.value, "vectorised")
  has(ask("hover", 2, "system ").contents.value, "ChunkScan Turtle t")
  local definition = ask("definition", 3, "&& t.")
  assert(vim.uri_to_fname(definition.uri) == folder .. "/tables.tide" and definition.range.start.line == 2)
  assert(#ask("references", 3, "&& t.", { context = { includeDeclaration = true } }) == 4)
  assert(ask("documentSymbol", 1, "i")[2].name == "named")

  vim.lsp.util.apply_workspace_edit(ask("rename", 3, "&& t.", { newName = "pace" }), "utf-16")
  has(vim.fn.getline(3), '"🐢é" && t.pace > 0 | select t.pace }')
  has(vim.fn.getbufline("tables.tide", 3)[1], "pace: float")

  -- The other file has changed only in its buffer.
  local broken = 'query more() { from Turtle t | filter t.name != "🐢🐢" && t.speed > 0 }'
  vim.fn.append(3, broken)
  wait_for("one mistake", function() return #vim.diagnostic.get(0) == 1 and vim.diagnostic.get(0)[1].lnum == 3 end)
  local mistake = vim.diagnostic.get(0)[1]
  assert(broken:sub(mistake.col + 1, mistake.end_col) == "speed", vim.inspect(mistake))
  has(mistake.message, "has no column")
  has(ask("hover", 2, "set { t.").contents.value, "pace: float")
  local labels = vim.tbl_map(function(item) return item.label end, ask("completion", 4, "&& t."))
  assert(table.concat(labels, " ") == "id name pace", vim.inspect(labels))
  vim.fn.deletebufline("%", 4)
  wait_for("no mistake", function() return #vim.diagnostic.get(0) == 0 end)
  vim.fn.delete(folder, "rf")
end

local succeeded, failure = xpcall(main, debug.traceback)
io.stdout:write(succeeded and "passed\n" or failure .. "\n")
vim.cmd(succeeded and "qall!" or "cquit!")
