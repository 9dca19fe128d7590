package executor

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"dagjob.dev/dagjob/internal/executor/pipeline"
	"dagjob.dev/dagjob/internal/protocol"
)

type config struct {
	id                     protocol.ExecutorID
	uid, driver, tokenFile string
	driverTLS              *tls.Config
	host, node, scratch    string
	memory                 int64
	// env is what commands inherit.
	env     []string
	secrets secrets
	// stderr takes the executor's own messages and, with echoLogs, those of its tasks.
	stderr   io.Writer
	echoLogs bool
	// onSlots, if set, is called with the number of slots at each Welcome.
	onSlots func(slots int)
}

func configFromEnvironment() (*config, error) {
	required := []string{protocol.EnvDriver, protocol.EnvDriverCA, protocol.EnvTokenFile, protocol.EnvUID, protocol.EnvExecutor, protocol.EnvHost, protocol.EnvScratch}
	for _, name := range required {
		if os.Getenv(name) == "" {
			return nil, fmt.Errorf("%s is not set: executors are started by the operator or by `dagjob local`", name)
		}
	}
	c := &config{
		uid:       os.Getenv(protocol.EnvUID),
		driver:    os.Getenv(protocol.EnvDriver),
		tokenFile: os.Getenv(protocol.EnvTokenFile),
		host:      os.Getenv(protocol.EnvHost),
		node:      os.Getenv(protocol.EnvNode),
		env:       pipeline.Without(os.Environ(), append(required, protocol.EnvNode, protocol.EnvMemory, protocol.EnvEchoLogs)...),
		stderr:    os.Stderr,
		echoLogs:  os.Getenv(protocol.EnvEchoLogs) != "",
	}
	c.env, c.secrets = takeSecrets(c.env)
	id, err := strconv.ParseInt(os.Getenv(protocol.EnvExecutor), 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", protocol.EnvExecutor, err)
	}
	c.id = protocol.ExecutorID(id)
	if memory := os.Getenv(protocol.EnvMemory); memory != "" {
		if c.memory, err = strconv.ParseInt(memory, 10, 64); err != nil {
			return nil, fmt.Errorf("%s: %w", protocol.EnvMemory, err)
		}
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM([]byte(os.Getenv(protocol.EnvDriverCA))) {
		return nil, fmt.Errorf("%s holds no certificate", protocol.EnvDriverCA)
	}
	c.driverTLS = &tls.Config{RootCAs: authority, ServerName: protocol.ServerName, MinVersion: tls.VersionTLS13}
	// Commands get paths in it, and may change their working directory.
	c.scratch, err = filepath.Abs(os.Getenv(protocol.EnvScratch))
	return c, err
}
