package sandbox

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports come from below every system's ephemeral range, so that no client takes
// one while its server is down. The range is 10,000 wide because a Redis Cluster
// node also listens 10,000 above its port.
const (
	firstPort = 10000
	portCount = 10000
)

// A Port is a loopback TCP port that no other user of this package, in any
// process, is given until Release.
type Port struct {
	Number int
	Addr   string

	// Holding the UDP port of the same number is the reservation: it is
	// exclusive, leaves the TCP port free, and ends with this process.
	claim net.PacketConn
}

// ReservePort finds a free port. Keep the result: the garbage collector would release it.
func ReservePort() (port *Port, err error) {
	for range 200 {
		if port, err = claimPort(firstPort + rand.IntN(portCount)); err == nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("find a free loopback port: %w", err)
}

func claimPort(number int) (*Port, error) {
	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(number))
	claim, err := net.ListenPacket("udp", addr)
	if err != nil {
		return nil, err
	}
	probe, err := net.Listen("tcp", addr)
	if err != nil {
		_ = claim.Close()
		return nil, err
	}
	// A child that is being forked holds a copy of the probe until it execs,
	// which is over long before a server that starts after it can bind.
	_ = probe.Close()
	return &Port{Number: number, Addr: addr, claim: claim}, nil
}

// Release gives the port up.
func (p *Port) Release() { _ = p.claim.Close() }
