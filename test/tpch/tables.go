package tpch

import (
	"fmt"
	"slices"
	"strings"
)

// The tables. Keys have 64 bits, except those of nations and regions.
var (
	Region = Table{"region", "r_regionkey INTEGER, r_name VARCHAR, r_comment VARCHAR", regionRows}
	Nation = Table{"nation", "n_nationkey INTEGER, n_name VARCHAR, n_regionkey INTEGER, n_comment VARCHAR", nationRows}
	Part   = Table{"part", "p_partkey BIGINT, p_name VARCHAR, p_mfgr VARCHAR, p_brand VARCHAR, p_type VARCHAR, " +
		"p_size INTEGER, p_container VARCHAR, p_retailprice DECIMAL(15,2), p_comment VARCHAR", partRows}
	Supplier = Table{"supplier", "s_suppkey BIGINT, s_name VARCHAR, s_address VARCHAR, s_nationkey INTEGER, " +
		"s_phone VARCHAR, s_acctbal DECIMAL(15,2), s_comment VARCHAR", supplierRows}
	PartSupp = Table{"partsupp", "ps_partkey BIGINT, ps_suppkey BIGINT, ps_availqty INTEGER, " +
		"ps_supplycost DECIMAL(15,2), ps_comment VARCHAR", partSuppRows}
	Customer = Table{"customer", "c_custkey BIGINT, c_name VARCHAR, c_address VARCHAR, c_nationkey INTEGER, " +
		"c_phone VARCHAR, c_acctbal DECIMAL(15,2), c_mktsegment VARCHAR, c_comment VARCHAR", customerRows}
	Orders = Table{"orders", "o_orderkey BIGINT, o_custkey BIGINT, o_orderstatus VARCHAR, o_totalprice DECIMAL(15,2), " +
		"o_orderdate DATE, o_orderpriority VARCHAR, o_clerk VARCHAR, o_shippriority INTEGER, o_comment VARCHAR", orderRows}
	LineItem = Table{"lineitem", "l_orderkey BIGINT, l_partkey BIGINT, l_suppkey BIGINT, l_linenumber INTEGER, " +
		"l_quantity DECIMAL(15,2), l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2), " +
		"l_returnflag VARCHAR, l_linestatus VARCHAR, l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE, " +
		"l_shipinstruct VARCHAR, l_shipmode VARCHAR, l_comment VARCHAR", lineItemRows}

	Tables = []Table{Region, Nation, Part, Supplier, PartSupp, Customer, Orders, LineItem}
)

const suppliersOfPart = 4

var (
	regions = []string{"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}
	nations = []struct {
		name   string
		region int
	}{
		{"ALGERIA", 0}, {"ARGENTINA", 1}, {"BRAZIL", 1}, {"CANADA", 1}, {"EGYPT", 4},
		{"ETHIOPIA", 0}, {"FRANCE", 3}, {"GERMANY", 3}, {"INDIA", 2}, {"INDONESIA", 2},
		{"IRAN", 4}, {"IRAQ", 4}, {"JAPAN", 2}, {"JORDAN", 4}, {"KENYA", 0},
		{"MOROCCO", 0}, {"MOZAMBIQUE", 0}, {"PERU", 1}, {"CHINA", 2}, {"ROMANIA", 3},
		{"SAUDI ARABIA", 4}, {"VIETNAM", 2}, {"RUSSIA", 3}, {"UNITED KINGDOM", 3}, {"UNITED STATES", 1},
	}
	segments = strings.Fields("AUTOMOBILE BUILDING FURNITURE HOUSEHOLD MACHINERY")

	grades         = strings.Fields("ECONOMY LARGE MEDIUM PROMO SMALL STANDARD")
	finishes       = strings.Fields("ANODIZED BRUSHED BURNISHED PLATED POLISHED")
	metals         = strings.Fields("BRASS COPPER NICKEL STEEL TIN")
	containerSizes = strings.Fields("JUMBO LG MED SM WRAP")
	containerKinds = strings.Fields("BAG BOX CAN CASE DRUM JAR PACK PKG")
	colours        = strings.Fields(`almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood
		burnished chartreuse chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim dodger drab firebrick
		floral forest frosted gainsboro ghost goldenrod green grey honeydew hot indian ivory khaki lace lavender lawn
		lemon light lime linen magenta maroon medium metallic midnight mint misty moccasin navajo navy olive orange
		orchid pale papaya peach peru pink plum powder puff purple red rose rosy royal saddle salmon sandy seashell
		sienna sky slate smoke snow spring steel tan thistle tomato turquoise violet wheat white yellow`)
)

func regionRows(w *rowWriter, _ sizes) {
	r := newRandom("region")
	for key, name := range regions {
		w.integer(key).text(name).text(r.comment(31, 115)).end()
	}
}

func nationRows(w *rowWriter, _ sizes) {
	r := newRandom("nation")
	for key, nation := range nations {
		w.integer(key).text(nation.name).integer(nation.region).text(r.comment(31, 114)).end()
	}
}

func partRows(w *rowWriter, n sizes) {
	r := newRandom("part")
	for key := 1; key <= n.parts; key++ {
		name := make([]string, 0, 5)
		for len(name) < cap(name) {
			if colour := r.oneOf(colours); !slices.Contains(name, colour) {
				name = append(name, colour)
			}
		}
		maker := r.between(1, 5)
		w.integer(key).text(strings.Join(name, " "))
		w.text(fmt.Sprintf("Manufacturer#%d", maker)).text(fmt.Sprintf("Brand#%d%d", maker, r.between(1, 5)))
		w.text(r.oneOf(grades) + " " + r.oneOf(finishes) + " " + r.oneOf(metals)).integer(r.between(1, 50))
		w.text(r.oneOf(containerSizes) + " " + r.oneOf(containerKinds)).hundredths(retailCents(key)).text(r.comment(5, 22)).end()
	}
}

func retailCents(part int) int { return 90000 + part/10%20001 + 100*(part%1000) }

// supplierOf returns the i-th supplier of a part.
func (n sizes) supplierOf(part, i int) int {
	stride := n.suppliers/suppliersOfPart + (part-1)/n.suppliers
	// With very few suppliers, the specification's stride can come back to one that the part has.
	for 2*stride%n.suppliers == 0 || 3*stride%n.suppliers == 0 {
		stride++
	}
	return (part+i*stride)%n.suppliers + 1
}

func partSuppRows(w *rowWriter, n sizes) {
	r := newRandom("partsupp")
	for part := 1; part <= n.parts; part++ {
		for i := range suppliersOfPart {
			w.integer(part).integer(n.supplierOf(part, i))
			w.integer(r.between(1, 9999)).hundredths(r.between(100, 1000_00)).text(r.comment(49, 198)).end()
		}
	}
}

// account writes the six columns that suppliers and customers both start with.
func account(w *rowWriter, r random, kind string, key int) {
	nation := r.IntN(len(nations))
	w.integer(key).text(fmt.Sprintf("%s#%09d", kind, key)).text(r.address()).integer(nation)
	w.text(fmt.Sprintf("%d-%d-%d-%d", nation+10, r.between(100, 999), r.between(100, 999), r.between(1000, 9999)))
	w.hundredths(r.between(-999_99, 9999_99))
}

func supplierRows(w *rowWriter, n sizes) {
	r := newRandom("supplier")
	// One supplier in 2,000 has complaints, and as many are recommended.
	verdicts := map[int]string{}
	for i, index := range r.Perm(n.suppliers)[:2*max(1, n.suppliers/2000)] {
		verdicts[index+1] = []string{"Complaints", "Recommends"}[i%2]
	}
	for key := 1; key <= n.suppliers; key++ {
		account(w, r, "Supplier", key)
		comment := r.comment(25, 100)
		if verdict, ok := verdicts[key]; ok {
			comment = r.overwrite(comment, "Customer", verdict)
		}
		w.text(comment).end()
	}
}

func customerRows(w *rowWriter, n sizes) {
	r := newRandom("customer")
	for key := 1; key <= n.customers; key++ {
		account(w, r, "Customer", key)
		w.text(r.oneOf(segments)).text(r.comment(29, 116)).end()
	}
}
