-- Where the private state is kept. A command costs Redis several times more than a field does, and
-- a new key more again. So a shard's records share one hash, which a call reads with one command
-- and writes with another. Every write waits for the end of the call, so a call that fails half way
-- leaves this state as it was, and can be made again.

local MOST_INLINE_BYTES = 500

local arguments = {}
local function write_fields(key, changed, values)
  local count = 0
  for field in pairs(changed) do
    if values[field] then
      arguments[count + 1], arguments[count + 2], count = field, values[field], count + 2
    else
      call('HDEL', key, field)
    end
  end
  if count > 0 then call('HSET', key, unpack(arguments, 1, count)) end
end

-- A hash, through a cache that lasts for this call. A missing field is false.
local function cached_hash(key)
  local values, changed, hash = {}, {}, {}

  -- Read ahead the fields at list[first], list[first + width] and so on.
  function hash.fetch(list, first, width)
    local fields, count = {}, 0
    for i = first, #list, width do
      count = count + 1
      fields[count] = list[i]
    end
    if count == 0 then return end
    local found = call('HMGET', key, unpack(fields))
    for i = 1, count do
      if not changed[fields[i]] then values[fields[i]] = found[i] end
    end
  end

  function hash.get(field)
    local value = values[field]
    if value == nil then
      value = call('HGET', key, field)
      values[field] = value
    end
    return value
  end

  function hash.set(field, value)
    values[field], changed[field] = value, true
  end

  function hash.write()
    write_fields(key, changed, values)
  end

  return hash
end

-- Users' or businesses' totals, each with an item for each of their reviews. An owner's field holds
-- the totals and then the items: size, id's length, id, value. Once they pass MOST_INLINE_BYTES,
-- the items move to a hash of their own, at `key` plus the owner, and the totals stay alone.
-- shelf.py reads the same.
local function new_shelf(key, totals_size)
  local shelf = cached_hash(key)
  local get, set, write_heads, first = shelf.get, shelf.set, shelf.write, totals_size + 1
  local apart = {} -- by owner, then id: changes to the owner's own hash, false for a removal
  local moved = {} -- owners whose own hash begins in this call

  -- Where an inline item starts, and where the next does.
  local function locate(head, id)
    if not head:find(id, first, true) then return nil end
    local at = first
    while at <= #head do
      local size, length = unpack_fields('>HH', head, at)
      if length == #id and head:sub(at + 4, at + 3 + length) == id then return at, at + size end
      at = at + size
    end
  end

  local function inline_items(head)
    local items, at = {}, first
    while at <= #head do
      local size, id, after = unpack_fields('>HHc0', head, at)
      items[#items + 1] = id
      items[#items + 1] = head:sub(after, at + size - 1)
      at = at + size
    end
    return items
  end

  -- Returns a string that opens with the owner's totals, and the item. Either may be false.
  function shelf.item(owner, id)
    local head = get(owner)
    if not head then return false, false end
    if #head == totals_size then
      local item = apart[owner] and apart[owner][id]
      if item == nil then item = not moved[owner] and call('HGET', key .. owner, id) end
      return head, item
    end
    local at, after = locate(head, id)
    return head, at and head:sub(at + 4 + #id, after - 1) or false
  end

  -- Store new totals, with an item that replaces `old`, or with no item in its place.
  -- No totals means that the owner's last item has gone.
  function shelf.put(owner, totals, id, old, item)
    local head = get(owner)
    if head and #head == totals_size then
      local changes = apart[owner]
      if changes then changes[id] = item or false else apart[owner] = { [id] = item or false } end
      return set(owner, totals or false)
    end
    if not totals then return set(owner, false) end
    local others = ''
    if old then
      local at, after = locate(head, id)
      others = head:sub(first, at - 1) .. head:sub(after)
    elseif head then
      others = head:sub(first)
    end
    head = item and totals .. others .. pack('>HH', 4 + #id + #item, #id) .. id .. item
      or totals .. others
    if #head > MOST_INLINE_BYTES then
      local items, changes = inline_items(head), {}
      for i = 1, #items, 2 do changes[items[i]] = items[i + 1] end
      apart[owner], moved[owner], head = changes, true, totals
    end
    set(owner, head)
  end

  function shelf.write()
    for owner, changes in pairs(apart) do
      if moved[owner] then call('DEL', key .. owner) end
      write_fields(key .. owner, changes, changes)
    end
    write_heads()
  end

  function shelf.put_totals(owner, totals)
    set(owner, totals and totals .. (get(owner) or ''):sub(first) or false)
  end

  -- Some of an owner's items, as ids and values in turn, and an HSCAN cursor for the rest.
  function shelf.page(owner, cursor, count)
    local head = get(owner) or ''
    if #head ~= totals_size then return inline_items(head), '0' end
    local page = call('HSCAN', key .. owner, cursor, 'COUNT', count)
    return page[2], page[1]
  end

  function shelf.all(owner)
    local head = get(owner) or ''
    return #head == totals_size and call('HGETALL', key .. owner) or inline_items(head)
  end

  return shelf
end
