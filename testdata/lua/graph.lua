-- A script with a known call graph. Each function uses a set share of the processor's time.
local function spin(seconds)
  local deadline = os.clock() + seconds
  while os.clock() < deadline do
    for _ = 1, 10000 do end
  end
end

local function lex() spin(0.05) end

local function parse(depth)
  if depth == 0 then lex() else parse(depth - 1) end
end

local function emit() spin(0.1) end

local function finish() return emit() end -- a tail call

local function compile()
  for _ = 1, 6 do parse(2) end
  finish()
end

compile()
string.gsub("a", "a", function() spin(0.1) end) -- Lua, C, Lua
