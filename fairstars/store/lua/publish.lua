-- Set public hashes, each only if it holds what the caller expects. A late writer then cannot put
-- older figures over newer ones.
--
-- KEYS  the hashes
-- ARGV  the number of fields, and their names; then for each hash, its expected values and its new
--       ones. Empty values stand for no hash.
--
-- Replies, for each hash that holds something else, with its position and its values.

local call, width = redis.call, tonumber(ARGV[1])
local at, fields, others = 1 + width, {}, {}
for i, key in ipairs(KEYS) do
  local held, expected, done = call('HMGET', key, unpack(ARGV, 2, 1 + width)), true, true
  for field = 1, width do
    local value, new = held[field] or '', ARGV[at + width + field]
    expected, done = expected and value == ARGV[at + field], done and value == new
    fields[2 * field - 1], fields[2 * field] = ARGV[1 + field], new
  end
  if done then -- nothing to write
  elseif not expected then
    others[#others + 1] = { i - 1, held }
  elseif fields[2] == '' then
    call('DEL', key)
  else
    call('HSET', key, unpack(fields))
  end
  at = at + 2 * width
end
return others
