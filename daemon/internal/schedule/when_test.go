package schedule

import (
	"strings"
	"testing"
	"time"
)

// following lists the next times after from, as the zone's clocks show them.
func following(t *testing.T, text, zone, from string, n int) string {
	t.Helper()
	w, err := parseWhen(text, zone)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	at, err := time.ParseInLocation("2006-01-02 15:04", from, w.zone)
	if err != nil {
		t.Fatal(err)
	}
	var times []string
	for range n {
		at = w.next(at, at)
		times = append(times, at.In(w.zone).Format("Jan 2 15:04 MST"))
	}
	return strings.ReplaceAll(strings.Join(times, ", "), " UTC", "")
}

func TestForms(t *testing.T) {
	// From a Friday.
	for text, want := range map[string]string{
		"every weekday at 9:00":                   "Jan 5 09:00, Jan 6 09:00",
		"Every 15  Minutes":                       "Jan 2 10:15, Jan 2 10:30",
		"every 90 minutes":                        "Jan 2 11:37, Jan 2 13:07",
		"hourly":                                  "Jan 2 11:00, Jan 2 12:00",
		"every 6 hours":                           "Jan 2 12:00, Jan 2 18:00",
		"monthly on the 1st at 8am":               "Feb 1 08:00, Mar 1 08:00",
		"on the 2nd and 15th of the month at 5pm": "Jan 2 17:00, Jan 15 17:00",
		"daily at noon and 12:30am":               "Jan 2 12:00, Jan 3 00:30",
		"at 6.15 pm on Mondays, thurs":            "Jan 5 18:15, Jan 8 18:15",
		"weekly on sunday at midnight":            "Jan 4 00:00, Jan 11 00:00",
		"30 8 * * 6-7":                            "Jan 3 08:30, Jan 4 08:30",
		"0 9 * * 1-7/2":                           "Jan 4 09:00, Jan 5 09:00",
		"0 9 * * 2-7/2":                           "Jan 3 09:00, Jan 6 09:00",
		"0 9 * * 7":                               "Jan 4 09:00, Jan 11 09:00",
		"0 9 * JAN MON":                           "Jan 5 09:00, Jan 12 09:00",
		"@daily":                                  "Jan 3 00:00, Jan 4 00:00",
		"0 0 29 2 *":                              "Feb 29 00:00, Feb 29 00:00",
	} {
		if got := following(t, text, "UTC", "2026-01-02 10:07", 2); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	for text, says := range map[string]string{
		"": "five cron fields", "every other monday at 9:00": "five cron fields", "every 2 weeks at 9:00": "five cron fields",
		"every 2 months at 9:00": "five cron fields", "first monday of the month at 9": "five cron fields", "weekly at 9": "five cron fields",
		"every 15 minutes on weekdays": "five cron fields", "every day": "at what time", "daily at 25:00": "not a time of day",
		"daily at 13pm": "not a time of day", "monthly on the 31st at 8am": "not every month", "every 0 minutes": "from a minute",
		"@every 1s": "from a minute", "61 * * * *": "above maximum", "* * * * * *": "five cron fields", "TZ=UTC": "five cron fields",
	} {
		if _, err := parseWhen(text, "UTC"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %q", text, err, says)
		}
	}
}

func TestClockChanges(t *testing.T) {
	for _, c := range []struct{ text, zone, from, want string }{
		{"daily at 9:00", "Europe/Berlin", "2026-03-28 00:00", "Mar 28 09:00 CET, Mar 29 09:00 CEST, Mar 30 09:00 CEST"},
		{"daily at 2:30", "Europe/Berlin", "2026-03-28 00:00", "Mar 28 02:30 CET, Mar 29 03:00 CEST, Mar 30 02:30 CEST"},
		{"0,30 2,3 * * *", "Europe/Berlin", "2026-03-29 00:00", "Mar 29 03:00 CEST, Mar 29 03:30 CEST, Mar 30 02:00 CEST"},
		{"daily at 2:30", "Europe/Berlin", "2026-10-24 12:00", "Oct 25 02:30 CEST, Oct 26 02:30 CET, Oct 27 02:30 CET"},
		{"daily at 1:00", "America/New_York", "2026-10-31 12:00", "Nov 1 01:00 EDT, Nov 2 01:00 EST, Nov 3 01:00 EST"},
		{"every hour", "America/New_York", "2026-11-01 00:30", "Nov 1 01:00 EDT, Nov 1 01:00 EST, Nov 1 02:00 EST"},
		{"every 30 minutes", "America/New_York", "2026-03-08 01:00", "Mar 8 01:30 EST, Mar 8 03:00 EDT, Mar 8 03:30 EDT"},
		{"daily at midnight", "America/Sao_Paulo", "2018-11-02 12:00", "Nov 3 00:00 -03, Nov 4 01:00 -02, Nov 5 00:00 -02"},
		{"daily at 2:15", "Australia/Lord_Howe", "2026-10-03 00:00", "Oct 3 02:15 +1030, Oct 4 02:30 +11, Oct 5 02:15 +11"},
		{"0 9 1 1,7 *", "Europe/London", "2040-06-01 00:00", "Jul 1 09:00 BST, Jan 1 09:00 GMT, Jul 1 09:00 BST"},
	} {
		if got := following(t, c.text, c.zone, c.from, 3); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.text, c.zone, got, c.want)
		}
	}
}
