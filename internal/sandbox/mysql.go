package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// StartMySQL starts mysqld or mariadbd, flushing its log on every commit. Its
// URL, mysql://root@host:port, names no database: see CreateSchema and NewScratchSchema.
func StartMySQL(ctx context.Context, options Options) (*Server, error) {
	program, ok := FindProgram("mysqld", "mariadbd")
	if !ok {
		return nil, notInstalled("MySQL", "mariadb-server", "mariadb")
	}
	version, err := versionLine(ctx, program)
	if err != nil {
		return nil, err
	}
	s, err := newServer("MySQL", "mysql", options.Dir, 1)
	if err != nil {
		return nil, err
	}
	m := mysqlServer{Server: s, program: program, mariadb: strings.Contains(version, "MariaDB")}
	if m.mariadb {
		s.Product = "MariaDB"
	}
	s.Version = versionNumber.FindString(version)
	s.URL = "mysql://root@" + s.Addr
	s.ready = func(ctx context.Context) error { return execute(ctx, s.URL, "DO 0") }
	s.launch = func(ctx context.Context) (instance, error) {
		if err := m.initialize(ctx); err != nil {
			return nil, err
		}
		return Start(Command{Path: program, Args: slices.Concat(m.servingFlags(), options.Settings)})
	}
	return s.open(ctx)
}

type mysqlServer struct {
	*Server
	program string
	mariadb bool
}

// storageFlags are those that initializing and serving must agree on.
func (m mysqlServer) storageFlags(dataDir string) []string {
	flags := []string{"--no-defaults", "--datadir=" + dataDir, "--tmpdir=" + m.dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}

func (m mysqlServer) servingFlags() []string {
	flags := append(m.storageFlags(m.dataDir()),
		"--bind-address=127.0.0.1", "--port="+strconv.Itoa(m.ports[0].Number),
		"--socket=mysql.sock", // relative to the data, as a socket's path is limited to about 100 bytes
		"--secure-file-priv="+m.dataDir(),
		"--character-set-server=utf8mb4",
		"--max-connections=1000",
		"--innodb-buffer-pool-size=512M",
		"--innodb-flush-log-at-trx-commit=1",
		"--performance-schema=OFF",
		"--skip-log-bin",
	)
	if !m.mariadb {
		flags = append(flags, "--mysqlx=OFF")
	}
	return flags
}

// initialize makes the data directory if there is none. It appears whole or not
// at all, so an interrupted first start does not spoil a kept directory.
func (m mysqlServer) initialize(ctx context.Context) error {
	if _, err := os.Stat(m.dataDir()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	draft := filepath.Join(m.dir, "initializing")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	command := Command{Path: m.program, Args: append(m.storageFlags(draft), "--initialize-insecure")}
	if m.mariadb {
		installer, ok := FindProgram("mariadb-install-db", "mysql_install_db")
		if !ok {
			return notInstalled("mariadb-install-db", "mariadb-server", "mariadb")
		}
		// The installer is a shell script that splits paths at spaces, and that
		// changes the owner of installed files if it is told of a user.
		command = Command{Path: installer, Dir: m.dir, Env: append(os.Environ(), "TMPDIR="+m.dir), Args: []string{
			"--no-defaults", "--datadir=./" + filepath.Base(draft), "--innodb-flush-log-at-trx-commit=0",
			"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve",
		}}
	}
	if _, err := Run(ctx, command); err != nil {
		return err
	}
	return os.Rename(draft, m.dataDir())
}
