from xml.etree import ElementTree


def svg_texts(path):
    return {node.text for node in ElementTree.parse(path).iterfind(".//{*}text")}
