package gateway

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
)

// SeedBytes is the length of the secret from which an Identity is derived.
const SeedBytes = 32

// NewSeed makes a random seed.
func NewSeed() []byte {
	seed := make([]byte, SeedBytes)
	_, _ = rand.Read(seed) // It never fails.
	return seed
}

// Identity derives the operator's certificate and secrets from one seed, so only the seed has to be stored
// for a restart. The derivation must not change, because running executors rely on its results.
type Identity struct {
	seed        []byte
	certificate tls.Certificate
}

// NewIdentity derives a certificate for protocol.ServerName that is its own authority.
func NewIdentity(seed []byte) (*Identity, error) {
	if len(seed) != SeedBytes {
		return nil, fmt.Errorf("the seed has %d bytes, not %d", len(seed), SeedBytes)
	}
	identity := &Identity{seed: seed}
	key := ed25519.NewKeyFromSeed(identity.derive("certificate"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: protocol.ServerName},
		DNSNames:     []string{protocol.ServerName},
		// A pod trusts the certificate that it was created with for its whole life. So the certificate never
		// expires, and is valid even on a node whose clock is wrong.
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, fmt.Errorf("making the driver's certificate: %w", err)
	}
	identity.certificate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return identity, nil
}

// AuthorityPEM is the value of protocol.EnvDriverCA.
func (i *Identity) AuthorityPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.certificate.Certificate[0]}))
}

// BlockSecret is the secret that one DAGJob's executors share. It reveals nothing about the secret of
// another DAGJob.
func (i *Identity) BlockSecret(uid string) []byte { return i.derive("blocks/" + uid) }

// TLSConfig serves the certificate.
func (i *Identity) TLSConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{i.certificate}, MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true}
}

func (i *Identity) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, i.seed)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}
