"""Where in a sheet or a text file the table is: its header, its rows and its closing totals."""
