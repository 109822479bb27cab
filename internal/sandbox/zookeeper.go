package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// StartZooKeeper starts a lone ZooKeeper that grants sessions of 0.2 s to 10
// minutes. Its URL is zk://host:port, to which a root may be added.
func StartZooKeeper(ctx context.Context, options Options) (*Server, error) {
	z, err := newZooKeeper(options.Dir, 1)
	if err != nil {
		return nil, err
	}
	s, err := z.configure(1, options.Settings).open(ctx)
	if err != nil {
		return nil, err
	}
	s.Version = zooKeeperVersion(ctx, s.Addr)
	return s, nil
}

// zooKeeperServer is a ZooKeeper whose addresses are known and whose settings are not yet.
type zooKeeperServer struct {
	*Server
	java, classPath string
}

func newZooKeeper(dir string, ports int) (zooKeeperServer, error) {
	java, found := findJava()
	classPath := findZooKeeper()
	if !found || classPath == "" {
		return zooKeeperServer{}, notInstalled("ZooKeeper", "libzookeeper-java default-jre-headless", "zookeeper")
	}
	s, err := newServer("ZooKeeper", "zk", dir, ports)
	return zooKeeperServer{Server: s, java: java, classPath: classPath}, err
}

func (z zooKeeperServer) configure(id int, settings []string) *Server {
	config := strings.Join(slices.Concat([]string{
		"dataDir=./.", // ZooKeeper cannot parse a path of one character
		"clientPortAddress=127.0.0.1",
		"clientPort=" + strconv.Itoa(z.ports[0].Number),
		"tickTime=100",
		"maxSessionTimeout=600000",
		"maxClientCnxns=0",
		"admin.enableServer=false",
		"4lw.commands.whitelist=srvr,mntr,wchs,cons",
	}, settings), "\n")
	z.ready = func(ctx context.Context) error {
		_, err := zooKeeperStatus(ctx, z.Addr, "Mode")
		return err
	}
	z.launch = func(context.Context) (instance, error) {
		for name, text := range map[string]string{"zoo.cfg": config, "myid": strconv.Itoa(id)} {
			if err := z.writeData(name, text); err != nil {
				return nil, err
			}
		}
		return Start(Command{Name: "ZooKeeper", Path: z.java, Dir: z.dataDir(), Args: []string{
			"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
			"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
			"-cp", z.classPath, "org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg",
		}})
	}
	return z.Server
}

// findJava prefers Homebrew's Java, as macOS has a stub on PATH that only offers to install one.
func findJava() (string, bool) {
	return FindProgram("/opt/homebrew/opt/openjdk/bin/java", "/usr/local/opt/openjdk/bin/java", "java")
}

// findZooKeeper returns the class path of the release in ZOOKEEPER_HOME, or of Homebrew's or Debian's package.
func findZooKeeper() string {
	libraries := []string{"/opt/homebrew/opt/zookeeper/libexec", "/usr/local/opt/zookeeper/libexec", "/opt/zookeeper/lib"}
	if home := os.Getenv("ZOOKEEPER_HOME"); home != "" {
		libraries = slices.Insert(libraries, 0, filepath.Join(home, "lib"))
	}
	for _, dir := range libraries {
		if jars, _ := filepath.Glob(filepath.Join(dir, "zookeeper-*.jar")); len(jars) > 0 {
			return filepath.Join(dir, "*")
		}
	}
	const debianJar = "/usr/share/java/zookeeper.jar" // its manifest names all that it needs but a logger and a part of TLS
	if _, err := os.Stat(debianJar); err == nil {
		return debianJar + ":/usr/share/java/slf4j-simple.jar:/usr/share/java/netty-codec.jar"
	}
	return ""
}

// zooKeeperStatus returns one field of the server's status, which it gives only while it serves.
func zooKeeperStatus(ctx context.Context, addr, field string) (string, error) {
	status, err := converse(ctx, addr, "srvr")
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(status) {
		if value, ok := strings.CutPrefix(line, field+": "); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("ZooKeeper at %s says %q", addr, strings.TrimSpace(status))
}

func zooKeeperVersion(ctx context.Context, addr string) string {
	version, _ := zooKeeperStatus(ctx, addr, "Zookeeper version") // only ever shown
	return versionNumber.FindString(version)
}
