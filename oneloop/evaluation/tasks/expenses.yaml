prompt: >-
  `python expenses.py march.csv` crashes on this export from a spreadsheet. Make `totals` read such
  exports correctly, to the cent.
files:
  expenses.py: |
    import sys


    def totals(text):
        """Whole cents for each category, as a dict, from the text of a CSV file."""
        header, *rows = [line.split(",") for line in text.splitlines()]
        found = {}
        for row in rows:
            category, amount = row[header.index("category")], row[header.index("amount")]
            found[category] = found.get(category, 0) + int(float(amount) * 100)
        return found


    if __name__ == "__main__":
        with open(sys.argv[1], encoding="utf-8") as file:
            print(totals(file.read()))
  march.csv: "\uFEFFcategory,note,amount\r\nfood,\"Bread, milk\",4.35\r\n\r\nrent,March,\"1,200.00\"\r\nfood,Refund,-0.29\r\n,,\r\n"
tests: |
  >>> from expenses import totals
  >>> def table(*rows):
  ...     return sorted(totals("\r\n".join(rows)).items())
  >>> table("category,note,amount", "tea,x,19.99", "tea,y,0.57", "bus,z,-1.15")
  [('bus', -115), ('tea', 2056)]
  >>> table("\ufeffcategory,note,amount", '"a, b","c, d","12,345.60"', "", ",,", "e,,7")
  [('a, b', 1234560), ('e', 700)]
  >>> table("amount,category", "8.20,tea"), table("category,note,amount")
  ([('tea', 820)], [])
