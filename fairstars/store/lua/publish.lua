-- Set public hashes, each only if it holds what the caller expects. A late writer then cannot put
-- older figures over newer ones.
--
-- KEYS  the hashes
-- ARGV  for each hash, its expected values and its new ones, all in one string, each ended by a
--       zero byte; then the fields' names. Empty values stand for no hash.
--
-- Replies, for each hash that holds something else, with its position and its values.

local call, unpack, names = redis.call, unpack, { unpack(ARGV, 2) }
local width, none, fields, others = #names, {}, {}, {}
local values = { struct.unpack(string.rep('s', 2 * width * #KEYS), ARGV[1]) }
for i, key in ipairs(KEYS) do
  local old, held = (i - 1) * 2 * width, none
  if values[old + 1] ~= '' or call('EXISTS', key) == 1 then
    held = call('HMGET', key, unpack(names))
  end
  local expected, changed = true, 0
  for field = 1, width do
    local value, new = held[field] or '', values[old + width + field]
    -- No writer puts a zero byte there, and none could say that it expects one.
    expected = expected and (value == values[old + field] or value:find('%z'))
    if value ~= new then
      fields[changed + 1], fields[changed + 2], changed = names[field], new, changed + 2
    end
  end
  if changed == 0 then -- nothing to write
  elseif not expected then
    others[#others + 1] = { i - 1, held }
  elseif fields[2] == '' then
    call('DEL', key)
  else
    call('HSET', key, unpack(fields, 1, changed))
  end
end
return others
