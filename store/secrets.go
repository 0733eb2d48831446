package store

import (
	"context"
	"time"
)

// Secret names a value in the OS keychain, and the one origin that it may be typed into. The value is never stored here.
type Secret struct {
	Name      string    `json:"name"`
	Origin    string    `json:"origin"`
	CreatedAt time.Time `json:"created_at"`
}

// PutSecret stores a secret's name and origin, in place of an earlier one of that name.
func (s *Store) PutSecret(ctx context.Context, name, origin string) error {
	return s.changeSettings(ctx, "secrets", nil, "INSERT OR REPLACE INTO secrets (name, origin, created_at) VALUES (?, ?, ?)", name, origin, micros(s.now()))
}

// Secrets returns every secret, by name.
func (s *Store) Secrets(ctx context.Context) ([]Secret, error) {
	return queryAll(ctx, s.readers, func(one *Secret) []any { return []any{&one.Name, &one.Origin, timeColumn{&one.CreatedAt}} },
		"SELECT name, origin, created_at FROM secrets ORDER BY name")
}

// DeleteSecret forgets a secret's name.
func (s *Store) DeleteSecret(ctx context.Context, name string) error {
	return s.changeSettings(ctx, "secrets", notFound("secret", name), "DELETE FROM secrets WHERE name = ?", name)
}
