-- Run commands in one bucket, if all that they were computed from still holds; else run none.
--
-- KEYS  the bucket's summary, the table, its removals, then the key of each command
-- ARGV  the fence; the stamp of each row, joined (zeros for none); the revision of each new item,
--       joined; the number of rows, and their keys; the review key of each new item; then each
--       command: its name, the number of its further arguments, and those
--
-- Replies 'done', 'fenced', 'conflict', or the positions of the items that were removed since.

local call, STAMP = redis.call, 10
if call('HGET', KEYS[1], 'fence') ~= ARGV[1] then return 'fenced' end

local stamps, revisions, rows = ARGV[2], ARGV[3], tonumber(ARGV[4])
local at, none = 5, string.rep('\0', STAMP)
for i, row in ipairs(call('HMGET', KEYS[2], unpack(ARGV, at, at + rows - 1))) do
  if (row and row:sub(1, STAMP) or none) ~= stamps:sub(i * STAMP - STAMP + 1, i * STAMP) then
    return 'conflict'
  end
end
at = at + rows

local items = #revisions / 8
if items > 0 then
  local late = {}
  for i, removed in ipairs(call('ZMSCORE', KEYS[3], unpack(ARGV, at, at + items - 1))) do
    if removed and tonumber(removed) > struct.unpack('<i8', revisions, i * 8 - 7) then
      late[#late + 1] = i - 1
    end
  end
  if #late > 0 then return late end
  at = at + items
end

for key = 4, #KEYS do
  local last = at + 1 + ARGV[at + 1]
  call(ARGV[at], KEYS[key], unpack(ARGV, at + 2, last))
  at = last + 1
end
return 'done'
