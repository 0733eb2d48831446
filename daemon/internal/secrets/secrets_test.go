package secrets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/chaperone/chaperone/policy"
	"github.com/chaperone/chaperone/store"
)

const password = "correct-horse-9"

// newVault fails the test if the password ends up in the database's files.
func newVault(t *testing.T) Vault {
	dir := t.TempDir()
	db, err := store.Open(filepath.Join(dir, "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		db.Close()
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			if data, err := os.ReadFile(file); err != nil || strings.Contains(string(data), password) {
				t.Errorf("%s holds the password, or cannot be read: %v", file, err)
			}
		}
	})
	return Vault{db, policy.NewRedactor()}
}

func TestASecretIsRevealedForItsExactOriginOnly(t *testing.T) {
	keyring.MockInit()
	v := newVault(t)
	if err := v.Set(t.Context(), "bank", " Bank.Example:443/login?x=1", password); err != nil {
		t.Fatal(err)
	}
	if value, err := v.Reveal("bank", "https://bank.example"); value != password || v.Redactor.String(password) != policy.Mask {
		t.Fatal(value, err)
	}
	for _, origin := range []string{"http://bank.example", "https://www.bank.example", "https://bank.example:8443", ""} {
		if value, err := v.Reveal("bank", origin); err == nil {
			t.Errorf("%q got %q", origin, value)
		}
	}
	if err := v.Delete(t.Context(), "bank"); err != nil {
		t.Fatal(err)
	}
	if _, err := v.Reveal("bank", "https://bank.example"); err == nil || !errors.Is(v.Delete(t.Context(), "bank"), store.ErrNotFound) {
		t.Error("the secret outlived its deletion")
	}
}

func TestNothingIsStoredWithoutAKeychainOrFromBadInput(t *testing.T) {
	keyring.MockInitWithError(errors.New("no bus"))
	v := newVault(t)
	if err := v.Set(t.Context(), "bank", "bank.example", password); !errors.Is(err, ErrNoKeychain) {
		t.Errorf("without a keychain: %v", err)
	}
	for _, bad := range [][3]string{{"a b", "bank.example", password}, {"bank", "file:///etc", password}, {"bank", "bank.example", " "}, {"bank", "bank.example", "a\nb"}} {
		if err := v.Set(t.Context(), bad[0], bad[1], bad[2]); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("%q: %v", bad, err)
		}
	}
	if all, err := v.List(t.Context()); len(all) > 0 || err != nil {
		t.Error(all, err)
	}
}
