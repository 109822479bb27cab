// Package storeurl reads the URLs of databases and lock stores, and keeps their passwords out of messages.
package storeurl

import "regexp"

var (
	// People paste passwords unescaped, so one may hold anything, "@" and spaces
	// included: it runs to the last "@" on the line. Hiding too much is the safe error,
	// but one that is hidden already must not take the rest of a message with it.
	passwordInURL   = regexp.MustCompile(`(:/+[^:/\s]*:)(?:xxxxx@|.*@)`)
	passwordInDSN   = regexp.MustCompile(`(^|[\s"'=])([^\s:/"'=]+:)[^/\s]\S*@`)
	passwordInQuery = regexp.MustCompile(`(?i)(password=)[^&\s"]*`)
)

// Redact hides the passwords of the URLs in text, whether or not they are well formed.
func Redact(text string) string {
	text = passwordInURL.ReplaceAllString(text, "${1}xxxxx@")
	text = passwordInDSN.ReplaceAllString(text, "${1}${2}xxxxx@")
	return passwordInQuery.ReplaceAllString(text, "${1}xxxxx")
}
