-- Set a public hash, only if it holds what the caller expects. A late writer then cannot put older
-- figures over newer ones.
--
-- KEYS  the hash
-- ARGV  its expected values, each ended by a zero byte; its new ones, likewise; the fields' names.
--       Empty values stand for no hash.
--
-- Replies with its values, in that form, if it holds something else.

local width, fields = #ARGV - 2, {}
local held = redis.call('HMGET', KEYS[1], unpack(ARGV, 3))
for i = 1, width do held[i] = held[i] or '' end
held = table.concat(held, '\0') .. '\0'
if held == ARGV[2] then return end
if held ~= ARGV[1] then return held end

local new = { struct.unpack(string.rep('s', width), ARGV[2]) }
for i = 1, width do fields[2 * i - 1], fields[2 * i] = ARGV[i + 2], new[i] end
if new[1] == '' then
  redis.call('DEL', KEYS[1])
else
  redis.call('HSET', KEYS[1], unpack(fields))
end
