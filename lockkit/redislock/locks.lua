-- Runs a batch of lock operations atomically, and returns two numbers for each.
--
--   KEYS  the state hash; then, for each operation, its lock, queue and waiters
--   ARGV  for each operation, its name, an owner and a number
--
--   state    hash: 'sequence' is the last grant's; a lock's key is its mark
--   lock     string: the owner, expiring with its lease
--   queue    list: the owners that wait, in order
--   waiters  hash: when each of them counts as dead, in milliseconds
--
-- A reply can be lost, so every operation is safe to repeat.

local call, state = redis.call, KEYS[1]
local micros, sequence

local function now()
  if not micros then
    local time = call('TIME')
    micros = time[1] * 1000000 + time[2]
  end
  return math.floor(micros / 1000)
end

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local function last_sequence()
  return sequence or tonumber(call('HGET', state, 'sequence')) or 0
end

-- The clock keeps sequences rising when the data is lost, and the counter when the clock steps back.
local function next_sequence()
  now()
  sequence = math.max(last_sequence() + 1, micros)
  return sequence
end

-- Gives a free lock to the first live waiter, if any, and returns that owner. It gets
-- only what is left of its own lease, so any number of dead waiters cost one lease in all.
local function hand_on(lock, queue, waiters)
  while true do
    local owner = call('LPOP', queue)
    if not owner then
      return false
    end
    local deadline = call('HGET', waiters, owner) or '0'
    call('HDEL', waiters, owner)
    local left = deadline - now()
    if left > 0 then
      call('SET', lock, owner, 'PX', digits(left))
      -- A waiter that misses this finds out when it next asks, so a refusal to publish is no failure.
      redis.pcall('PUBLISH', 'lockkit:' .. string.match(owner, '^[^.]*'),
        owner .. ' ' .. deadline .. ' ' .. digits(next_sequence()))
      return owner
    end
  end
end

local operations = {}

-- Returns a sequence, or 0 if the lock is busy. A lock that expired goes to those who wait for it.
function operations.try(lock, queue, waiters, owner, lease)
  -- The first write is hand_on's LPOP, which a full server allows; it then lets the script finish.
  local holder = call('GET', lock) or hand_on(lock, queue, waiters) or owner
  if holder ~= owner then
    return 0
  end
  call('SET', lock, owner, 'PX', lease)
  return next_sequence()
end

-- Is try, but takes or keeps a place in the queue rather than fail. It then
-- returns minus the place's deadline, and the time that the holder has left.
function operations.wait(lock, queue, waiters, owner, lease)
  local granted = operations.try(lock, queue, waiters, owner, lease)
  if granted > 0 then
    return granted
  end
  local deadline = now() + lease
  if call('HSET', waiters, owner, digits(deadline)) == 1 then
    call('RPUSH', queue, owner)
  end
  if call('PTTL', queue) < tonumber(lease) then
    local ttl = digits(math.floor(lease * 1.1))
    call('PEXPIRE', queue, ttl)
    call('PEXPIRE', waiters, ttl)
  end
  return -deadline, call('PTTL', lock)
end

-- Returns 1 if the owner holds the lock, as do confirm and release.
function operations.renew(lock, _, _, owner, lease)
  return call('GET', lock) == owner and call('PEXPIRE', lock, lease) or 0
end

-- Makes this node's later sequences exceed one that another Redlock node gave.
function operations.confirm(lock, _, _, owner, floor)
  sequence = math.max(last_sequence(), tonumber(floor))
  return call('GET', lock) == owner and 1 or 0
end

function operations.release(lock, queue, waiters, owner)
  if call('GET', lock) ~= owner then
    if call('HDEL', waiters, owner) == 1 then
      call('LREM', queue, -1, owner)
    end
    return 0
  end
  if not hand_on(lock, queue, waiters) then
    call('DEL', lock)
  end
  return 1
end

function operations.mark(lock, _, _, _, floor)
  local mark = math.max(tonumber(call('HGET', state, lock)) or 0, tonumber(floor))
  if mark > 0 then
    call('HSET', state, lock, digits(mark))
  end
  return mark
end

-- Takes a lock and frees it, so that it fails just when a grant would.
function operations.ping(lock, queue, waiters)
  operations.try(lock, queue, waiters, 'ping', '1000')
  call('DEL', lock)
  return 1
end

local replies, count, keys, args = {}, 0, KEYS, ARGV
for i = 1, #args, 3 do
  local value, extra = operations[args[i]](keys[i + 1], keys[i + 2], keys[i + 3], args[i + 1], args[i + 2])
  replies[count + 1], replies[count + 2], count = value, extra or 0, count + 2
end
if sequence then
  call('HSET', state, 'sequence', digits(sequence))
end
return replies
