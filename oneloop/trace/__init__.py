"""`oneloop trace`: a saved conversation as one HTML file. The site shares its player, assets/."""
