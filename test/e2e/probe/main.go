//go:build e2e

// Command probe runs in an executor's container and reports whether it is let into a DAGJob.
//
//	probe greet UID              greets the operator with this pod's token
//	probe fetch SECRET ADDRESS   asks a block server for a block, with a DAGJob's certificate
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"os"

	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/shuffle"
)

func main() {
	var outcome string
	err := errors.New("unknown arguments")
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "greet":
		outcome, err = greet(args[1])
	case len(args) == 3 && args[0] == "fetch":
		outcome, err = fetch(args[1], args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		os.Exit(1)
	}
	fmt.Println(outcome)
}

func greet(uid string) (string, error) {
	token, err := os.ReadFile(os.Getenv(protocol.EnvTokenFile))
	if err != nil {
		return "", err
	}
	config := &tls.Config{ServerName: protocol.ServerName, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM([]byte(os.Getenv(protocol.EnvDriverCA)))
	raw, err := tls.Dial("tcp", os.Getenv(protocol.EnvDriver), config)
	if err != nil {
		return "", err
	}
	defer raw.Close()
	conn := protocol.NewConn(raw)
	if err := protocol.Send(conn, &protocol.Greeting{Version: protocol.Version, UID: uid, Executor: 1, Token: string(token)}); err != nil {
		return "", err
	}
	admission, err := protocol.Receive[protocol.Admission](conn)
	switch {
	case err != nil:
		return "", err
	case admission.Refusal != "":
		return "refused: " + admission.Refusal, nil
	}
	return "admitted", nil
}

func fetch(secret, address string) (string, error) {
	key, err := hex.DecodeString(secret)
	if err != nil {
		return "", err
	}
	config, err := shuffle.MutualTLS(key)
	if err != nil {
		return "", err
	}
	// An executor would hang up on a stranger's server. Here it is the server that must refuse.
	config.InsecureSkipVerify = true
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil }
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// A request for one span of task 0. To say that there is no such block is an answer too.
	request := append([]byte{1, 0, 0, 0}, make([]byte, 16)...)
	_, writeErr := conn.Write(request)
	if _, err := conn.Read(request); err != nil {
		return fmt.Sprint("refused: ", errors.Join(err, writeErr)), nil
	}
	return "answered", nil
}
