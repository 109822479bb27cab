package console

import (
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/phrase"
)

// Audit prints what an audit looked at and what it found.
func (p *Printer) Audit(report audit.Report) {
	p.printf("Products: %s. Orders: %s. Accounts: %s. Transfers: %s.\n",
		phrase.Number(report.Products), phrase.Number(report.Orders), phrase.Number(report.Accounts), phrase.Number(report.Transfers))
	if report.NoLedger {
		p.paragraph("", "This database has no payment tables, and no order was paid from an account. To audit a ledger, give --payment-db.")
	}
	if report.NoShop {
		p.paragraph("", "This database has only the payment tables. To audit orders too, give theirs as --db and this as --payment-db.")
	}
	if report.Unsettled > 0 {
		p.printf("Orders with a payment or refund in flight, whose charges are not judged yet: %s.\n", phrase.Number(report.Unsettled))
	}
	for _, violation := range report.Violations {
		p.printf("%s of %s\n", p.paint(red, "VIOLATION"), violation)
	}
	if len(report.Violations) == 0 {
		p.printf("%s. No invariant is broken.\n", p.paint(green, "OK"))
	}
}
