-- The user step. It takes out a review's stored contribution and adds the new one. When the bias
-- that businesses see changes, the user's sequence rises and the user is marked for the sweep.
--
-- totals  sequence, reviews, residuals, their sum, bias, applied bias
-- item    revision, stars, residual, helpfulness, business

local ENTRY, USER_TOTALS = '>I6HhH', '>I7I4I4i6hh'
local NO_USER = pack(USER_TOTALS, 0, 0, 0, 0, 0, 0)
local users = new_shelf(prefix .. ':u:' .. tag, #NO_USER)
local SWEEPS = prefix .. ':sweeps:' .. tag

local marked = {}
local function mark_dirty(user)
  if marked[user] then return end
  marked[user] = true
  call('ZADD', DIRTY, 'NX', now_ms, user)
  if not whole then outbox[#outbox + 1] = { 'dirty', shard } end
end

-- Swap one residual for another, as the user gains (1), keeps (0) or loses (-1) a review.
-- Returns the new totals (nil once there is no review), sequence, bias and applied bias.
-- Rule.bias and applied() in fairstars/ratings.py are the reference.
local function change_user(user, totals, gained, old_residual, residual)
  local sequence, reviews, count, sum, old_bias, old_applied =
    unpack_fields(USER_TOTALS, totals or NO_USER)
  if count > 0 then tally(nearest(old_bias / 100), -1) end
  if old_residual ~= NONE then count, sum = count - 1, sum - old_residual end
  if residual ~= NONE then count, sum = count + 1, sum + residual end
  reviews = reviews + gained

  local exact = count >= min_reviews and sum / (count + k) or 0
  local bias, applied = nearest(exact), nearest(exact / 10) * 10
  if count > 0 then tally(nearest(bias / 100), 1) end
  place('harsh', user, -old_bias, -bias)
  place('generous', user, old_bias, bias)

  if reviews <= 0 then
    call('DEL', USER .. user .. '}')
    call('ZREM', DIRTY, user)
    marked[user] = nil
    call('HDEL', SWEEPS, user)
    if totals then tally('users', -1) end
    return nil
  end
  if not totals then tally('users', 1) end
  if applied ~= old_applied or not totals then
    sequence = sequence < now_us and now_us or sequence + 1
    -- The caller writes the edge of the review in hand.
    if reviews > 1 or gained < 0 then mark_dirty(user) end
  end
  call('HSET', USER .. user .. '}', 'count', count, 'bias', decimal(bias))
  return pack(USER_TOTALS, sequence, reviews, count, sum, bias, applied), sequence, bias, applied
end

local biases = {} -- by row: its author's bias as of that review, or NONE if it was stale
local answer = via('answer', function(row, bias) biases[row] = bias end)

local function put_entry(user, row, id, revision, business, stars, residual, helpfulness)
  local totals, old = users.item(user, id)
  local old_revision, old_residual, _ = 0, NONE, nil
  if old then old_revision, _, old_residual = unpack_fields(ENTRY, old) end
  if revision < old_revision or not whole and removed_since('u', id, revision) then
    return answer(row, NONE)
  end

  local sequence, bias, applied
  if revision == old_revision then
    -- A duplicate goes on to the business, as the first try may have died half way.
    sequence, _, _, _, bias, applied = unpack_fields(USER_TOTALS, totals)
  else
    local gained = old and 0 or 1
    totals, sequence, bias, applied = change_user(user, totals, gained, old_residual, residual)
    users.put(user, totals, id, old,
      pack(ENTRY, revision, stars, residual, helpfulness) .. business)
  end
  answer(row, bias)
  send_edge(business, id, revision, sequence, stars, applied, helpfulness, user)
end

local function drop_entry(user, id, revision)
  note_removal('u', id, revision)
  local totals, old = users.item(user, id)
  if not old then return end
  local old_revision, _, residual = unpack_fields(ENTRY, old)
  if old_revision >= revision then return end
  users.put(user, (change_user(user, totals, -1, residual, NONE)), id, old, nil)
end

local send_entry, send_drop_entry = via('put_entry', put_entry), via('drop_entry', drop_entry)
