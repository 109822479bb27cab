package storeurl_test

import (
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/storeurl"
)

func TestNoPasswordSurvivesRedaction(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://ann:hunter2@db:3306/shop":           "mysql://ann:xxxxx@db:3306/shop",
		"redis://:hun@ter 2/#?@cache":                "redis://:xxxxx@cache",
		"mysql://ann@corp:hunter2@db/shop":           "mysql://ann@corp:xxxxx@db/shop",
		`bad "ann:hunter2@tcp(db:3306)/shop"`:        `bad "ann:xxxxx@tcp(db:3306)/shop"`,
		"mysql:/ann:hunter2@db/shop":                 "mysql:/ann:xxxxx@db/shop",
		"redis://h:1?sentinel_password=hunter2&db=1": "redis://h:1?sentinel_password=xxxxx&db=1",
		"mysql://root@127.0.0.1:3306/shop":           "mysql://root@127.0.0.1:3306/shop",
		"mysql://ann:xxxxx@db: 'ann'@'db' is denied": "mysql://ann:xxxxx@db: 'ann'@'db' is denied",
		"dial tcp 127.0.0.1:6379: refused":           "dial tcp 127.0.0.1:6379: refused",
	} {
		if got := storeurl.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAPasswordThatBreaksItsURLIsNotTakenForAHost(t *testing.T) {
	for _, password := range []string{"hun/ter", "123/hunter", "123#hunter", "123?hunter", "hunter%"} {
		_, err := storeurl.Parse("mysql://ann:" + password + "@db/shop")
		if err == nil || strings.Contains(err.Error(), "hun") || !strings.Contains(err.Error(), "percent-encode") {
			t.Errorf("%s: %v", password, err)
		}
	}
}

func TestAMySQLURLBecomesTheDriversConfiguration(t *testing.T) {
	parsed, err := storeurl.Parse(" mysql://ann:p%2F@ss@[::1]/shop?tls=true\n")
	if err != nil {
		t.Fatal(err)
	}
	c, err := storeurl.MySQL(parsed)
	if err != nil || c.User != "ann" || c.Passwd != "p/@ss" || c.Addr != "[::1]:3306" || c.DBName != "shop" || c.TLS == nil {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestAServiceMayBeGivenWithItsVersion(t *testing.T) {
	for _, given := range []string{"http://shop:80", " HTTP://shop:80/ ", "http://shop:80/v1", "http://shop:80/v1/"} {
		if got, err := storeurl.Service(given); got != "http://shop:80" {
			t.Errorf("%q gives %q, %v", given, got, err)
		}
	}
}
