-- Peer B's store: add reviews, then sweep some users. Each key is read and written once a call.
--
-- KEYS  the set of review ids, and the set of users whose businesses hold an outdated bias
-- ARGV  the key prefix; K, M and the prior; how many users to sweep; and in MessagePack, the
--       columns of review ids, user ids, business ids, stars and residuals (false for none)
--
-- Beside its public fields, a user's hash has `sum` (of residuals), `applied` (the bias that all
-- its businesses hold) and `first` (its first business; any others are in a list).
--
-- Replies with each review's author's bias.

local call, floor = redis.call, math.floor
local prefix, K, M, PRIOR = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local ids, authors, reviewed, stars, residuals = unpack(cmsgpack.unpack(ARGV[6]))
local users, businesses, biases, outdated = {}, {}, {}, {}

local function user_key(id) return prefix .. ':user:{' .. id .. '}' end
local function list_key(id) return prefix .. ':reviewed:' .. id end
local function bias(user) return user.sum / (user.count + K) end
local function rounded(user) return floor(bias(user) / 10 + 0.5) * 10 end
local function decimal(thousandths) return floor(thousandths + 0.5) / 1000 end

local function read_user(id)
  local held = call('HMGET', user_key(id), 'sum', 'count', 'applied', 'first')
  return { sum = (held[1] or 0) + 0, count = (held[2] or 0) + 0,
           applied = held[3] and held[3] + 0, first = held[4] }
end

local function shift(id, count, star_sum, bias_sum)
  local sums = businesses[id]
  if sums then
    sums[1], sums[2], sums[3] = sums[1] + count, sums[2] + star_sum, sums[3] + bias_sum
  else
    businesses[id] = { count, star_sum, bias_sum }
  end
end

if #ids > 0 then
  local seen, taken = call('SMISMEMBER', KEYS[1], unpack(ids)), {}
  call('SADD', KEYS[1], unpack(ids))
  for i, id in ipairs(ids) do
    local author, user = authors[i], nil
    if author then
      user = users[author] or read_user(author)
      users[author] = user
    end
    if seen[i] == 0 and not taken[id] then
      taken[id] = true
      if user then
        if residuals[i] then user.sum, user.count = user.sum + residuals[i], user.count + 1 end
        if user.first then
          user[#user + 1] = reviewed[i]
        else
          user.first, user.applied = reviewed[i], rounded(user)
        end
      end
      shift(reviewed[i], 1, stars[i], user and user.applied or 0)
    end
    biases[i] = user and floor(bias(user) + 0.5) or 0
  end
end

for id, user in pairs(users) do
  if user.first then
    call('HSET', user_key(id), 'count', user.count, 'bias', decimal(bias(user)),
         'sum', user.sum, 'applied', user.applied, 'first', user.first)
    if #user > 0 then call('RPUSH', list_key(id), unpack(user)) end
    if rounded(user) ~= user.applied then outdated[#outdated + 1] = id end
  end
end
if #outdated > 0 then call('SADD', KEYS[2], unpack(outdated)) end

for _, id in ipairs(call('SPOP', KEYS[2], ARGV[5])) do
  local user = read_user(id)
  local change = rounded(user) - user.applied
  if change ~= 0 then
    shift(user.first, 0, 0, change)
    for _, other in ipairs(call('LRANGE', list_key(id), 0, -1)) do shift(other, 0, 0, change) end
    call('HSET', user_key(id), 'applied', rounded(user))
  end
end

for id, sums in pairs(businesses) do
  local key = prefix .. ':business:{' .. id .. '}'
  local held = call('HMGET', key, 'count', 'star_sum', 'bias_sum')
  local count, star_sum = sums[1] + (held[1] or 0), sums[2] + (held[2] or 0)
  local bias_sum = sums[3] + (held[3] or 0)
  local adjusted = math.min(math.max((star_sum - bias_sum) / count, 1000), 5000)
  call('HSET', key, 'count', count, 'raw', decimal(star_sum / count), 'adjusted', decimal(adjusted),
       'ranking', decimal((count * adjusted + M * PRIOR) / (count + M)),
       'star_sum', star_sum, 'bias_sum', bias_sum)
end
return biases
