-- Run one step over its messages.
--
-- ARGV[4]  MessagePack: for each partition that this call accounts for, the field of its offset
--          in the summary, the offset at which the call starts, and the one after it
--
-- Replies with MessagePack: { 'rule' } if the store's rule is not the caller's, { 'lost' } if the
-- store has not seen all that came before this call, or else
-- { 'done', biases, outbox, offsets before the call, edits before the call, work done }.

if whole and call('GET', prefix .. ':rule') ~= rule_text then return cmsgpack.pack({ 'rule' }) end

local spans, reached = cmsgpack.unpack(ARGV[4]), {}
for i, span in ipairs(spans) do
  reached[i] = tonumber(call('HGET', SUMMARY, span[1]) or 0)
  if reached[i] < span[2] then return cmsgpack.pack({ 'lost' }) end
end
local edits = tonumber(call('HGET', SUMMARY, 'edits') or 0)

local name, list, work = ARGV[3], cmsgpack.unpack(ARGV[2]), 0
if name == 'sweep' then
  work = sweep(list[1], list[2])
else
  -- Each step, the width of its messages, and the hash that their first field is in.
  local step, width, hash = unpack(({
    put_review = { put_review, 8, records }, check_review = { check_review, 2, records },
    forget_places = { forget_places, 2, records },
    put_entry = { put_entry, 8, users }, drop_entry = { drop_entry, 3, users },
    put_edge = { put_edge, 8, businesses }, drop_edge = { drop_edge, 3, businesses },
    swept = { swept, 3, users },
    recount_user = { recount_user, 1, users }, offer_user = { offer_user, 1, users },
    recount_business = { recount_business, 1, businesses },
    offer_business = { offer_business, 1, businesses },
  })[name])
  hash.fetch(list, 1, width)
  if whole and step == put_review then
    users.fetch(list, 4, width)
    businesses.fetch(list, 5, width)
  end
  for i = 1, #list, width do step(unpack(list, i, i + width - 1)) end
end
records.write()
users.write()
businesses.write()
write_summary()
for i, span in ipairs(spans) do
  if span[3] > reached[i] then call('HSET', SUMMARY, span[1], string.format('%d', span[3])) end
end

return cmsgpack.pack({ 'done', biases, outbox, reached, edits, work })
