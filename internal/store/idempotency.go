package store

import "time"

// A key that has had no run for this long belonged to a request whose process died.
const orphanedKey = time.Minute

// Claim is a caller's use of an idempotency key.
type Claim struct {
	Caller  string `db:"caller"`
	Key     string `db:"key"`
	Request string `db:"request"` // a digest
	RunID   string `db:"run_id"`
}

// ClaimKey takes a key. If it is taken already, it returns the earlier claim.
func (t *Tx) ClaimKey(c Claim) (earlier *Claim, err error) {
	now := time.Now()
	taken, err := t.exec(`INSERT INTO idempotency_keys (caller, key, request, run_id, created_at) VALUES ($1, $2, $3, '', $4)
		ON CONFLICT (caller, key) DO UPDATE SET request = excluded.request, created_at = excluded.created_at
		WHERE idempotency_keys.run_id = '' AND idempotency_keys.created_at < $5`,
		c.Caller, c.Key, c.Request, now.UnixMicro(), now.Add(-orphanedKey).UnixMicro())
	if err != nil || taken == 1 {
		return nil, err
	}
	earlier = &Claim{}
	return earlier, t.tx.Get(earlier, `SELECT caller, key, request, run_id FROM idempotency_keys WHERE caller = $1 AND key = $2`, c.Caller, c.Key)
}

// SettleKey ties a key to its run or, with none, frees it.
func (t *Tx) SettleKey(c Claim) (err error) {
	if c.RunID == "" {
		_, err = t.exec(`DELETE FROM idempotency_keys WHERE caller = $1 AND key = $2 AND run_id = ''`, c.Caller, c.Key)
	} else {
		_, err = t.exec(`UPDATE idempotency_keys SET run_id = $3 WHERE caller = $1 AND key = $2`, c.Caller, c.Key, c.RunID)
	}
	return err
}
