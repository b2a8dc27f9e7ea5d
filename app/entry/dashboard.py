from mbay_app.router import run

run(ahead=True)
