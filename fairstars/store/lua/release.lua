-- After work that was computed from some rows: mark each one pending if it has changed since, and
-- else clear its mark, if asked to.
--
-- KEYS  the table, its pending marks
-- ARGV  the time; the stamp of each row, joined (zeros for none); for each, '1' to clear its mark,
--       joined; the rows' keys; their ids

local call, STAMP = redis.call, 10
local stamps, clear, none = ARGV[2], ARGV[3], string.rep('\0', STAMP)
local rows, cleared = #clear, {}
for i, row in ipairs(call('HMGET', KEYS[1], unpack(ARGV, 4, 3 + rows))) do
  if (row and row:sub(1, STAMP) or none) ~= stamps:sub(i * STAMP - STAMP + 1, i * STAMP) then
    -- A busy row goes to the back, so that it holds up neither the others nor those who wait.
    call('ZADD', KEYS[2], clear:byte(i) == 49 and 'CH' or 'NX', ARGV[1], ARGV[3 + rows + i])
  elseif clear:byte(i) == 49 then
    cleared[#cleared + 1] = ARGV[3 + rows + i]
  end
end
if #cleared > 0 then call('ZREM', KEYS[2], unpack(cleared)) end
